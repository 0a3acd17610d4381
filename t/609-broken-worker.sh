#!/usr/bin/env bash
# The worker or NVRTC is missing, broken, crashes, hangs or takes too much memory.
# shellcheck source=t/faults/rig.sh
. "$(dirname "$0")/faults/rig.sh"

warm 1

# copes NAME REASON: the generic build serves, and the reason can be had.
copes() {
    launch 4 wait 4 4 wait 4 why=4
    ok "$1: the generic build serves" ended 0 '4 generic 7'
    ok 'the reason can be asked for' grep -q "^generic: .*$2" out
    is 'there is one warning' "$(grep -c '^valkern: warning' err)" 1
}

script() {
    printf '#!/bin/sh\necho >>"%s/starts"\n%s\n' "$scratch" "$1" >fake
    chmod +x fake
    : >starts
}

VALKERN_WORKER=$scratch/absent copes 'a missing worker' 'cannot run the compile worker'
VALKERN_WORKER=$scratch/probe.cu copes 'a worker that is no program' 'Permission denied'
script 'exit 1'
VALKERN_WORKER=$scratch/fake copes 'a worker that dies at once' 'crashed'
VALKERN_JOBS=1 VALKERN_WORKER=$scratch/fake launch 4..40 wait 41..60 wait
ok 'it is not started again for each size' test "$(wc -l <starts)" -le 4
script 'echo "Welcome to this machine" >&0; sleep 300'
VALKERN_WORKER=$scratch/fake copes 'a worker that talks nonsense' 'not a reply'
script 'sleep 300'
VALKERN_COMPILE_TIMEOUT=1 VALKERN_WORKER=$scratch/fake copes 'a worker that never greets' 'stopped answering'

VALKERN_NVRTC=$scratch/absent.so copes 'a missing NVRTC' 'cannot open NVRTC'
VALKERN_NVRTC=$scratch/probe.cu copes 'an NVRTC that is text' 'not a shared library'
VALKERN_NVRTC=$build/t/standin/.libs/libcuda.so.1 copes 'another library for NVRTC' 'is not NVRTC'
head -c 3000000 "$nvrtc" >cut.so
VALKERN_NVRTC=$scratch/cut.so copes 'an NVRTC that is cut short' '\(crashed\|cannot load\|not a shared\)'
VALKERN_CACHE=none VALKERN_NVRTC=$scratch/absent.so launch
ok 'with no generic build either, creating the kernel says why' ended 1 'error 5' 'cannot open NVRTC'

use_proxy
warm 1
touch nvrtc.crash
before=$(compiles)
copes 'a compiler that crashes' 'crashed'
is 'it gets one more try, and none on later launches' $(($(compiles) - before)) 2
VALKERN_POLICY="wait" launch 4
ok 'under policy=wait the launch fails with the reason' ended 1 'error 7' 'crashed'
warm 4
ok 'and so does warm' ended 1 'crashed'
mv nvrtc.crash nvrtc.hang
VALKERN_COMPILE_TIMEOUT=1 copes 'a compiler that hangs' 'compile_timeout'
ok 'its worker is gone' await no_workers
mv nvrtc.hang nvrtc.hog
VALKERN_WORKER_MEMORY=200M copes 'a compiler that eats memory' 'worker_memory'
rm nvrtc.hog
if sanitized; then
    skip 'a worker under ulimit -v' 'a sanitizer needs the address space'
else
    script "ulimit -v 40000; exec '$scratch/worker' \"\$@\""
    VALKERN_WORKER=$scratch/fake copes 'a worker under ulimit -v' '\(cannot load\|crashed\|memory\)'
fi

# shellcheck disable=SC2317
begun() {
    test "$(compiles)" -gt "$before"
}
await no_workers
touch nvrtc.hang
before=$(compiles)
VALKERN_COMPILE_TIMEOUT=3 drive file=probe.cu:probe 4 wait why=4 >out 2>err &
await begun && kill -STOP "$(workers)"
wait $!
ok 'a worker that is stopped for good is given up' grep -q '^generic: .*\(stopped answering\|compile_timeout\)' out
ok 'and killed' await no_workers
rm nvrtc.hang

launch 4 wait 4
ok 'no failure outlives its process' ended 0 '4 variant 7'

# A dying process loses its name before it closes its socket.
# shellcheck disable=SC2317
dead() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/task"/*/status
}

# The first worker dies while idle, and the second in the compile.
await no_workers
mkfifo go
VALKERN_POLICY="wait" drive file=probe.cu:probe 5 pause 6 <>go >out 2>err &
await grep -q paused out && idle=$(workers) && kill -KILL "$idle" && await dead "$idle"
touch nvrtc.hang
before=$(compiles)
echo >go
await begun && kill -KILL "$(workers)"
rm nvrtc.hang
wait $!
status=$?
ok "an idle worker's death is not held against the next compile" ended 0 '6 variant 7'

done_testing
