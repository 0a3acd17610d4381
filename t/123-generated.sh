#!/usr/bin/env bash
# A sample of the generated kernels compiles in both builds, with the types and values of plain ints.
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"

run python3 -B "$top/t/compare/compare.py" --compile 12
sed 's/^/# /' err
is 'no assertion fails' "$status $(json 'j["different"]')" '0 0'
is 'only what the dialect cannot give one meaning is refused' "$(json 'j["wrongly refused"], j["equal"]')" '(0, 11)'
done_testing
