#!/usr/bin/env bash
# A short form of `make soak`. The leak check is off, since it does not bear being stopped or killed.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0
SOAK_SECONDS=6 SOAK_SEED=1 SOAK_DRIVER=${VALKERN_TEST_DRIVER:-standin} exec "${VALKERN_BUILD:-$(dirname "$0")/../build}/t/soak/soak"
