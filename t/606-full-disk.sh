#!/usr/bin/env bash
# A disk that fills, and a limit on the size of files.
# shellcheck source=t/faults/rig.sh
. "$(dirname "$0")/faults/rig.sh"

if test -z "${IN_NAMESPACE:-}" && unshare -rm mount -t tmpfs none "$scratch" 2>/dev/null; then
    IN_NAMESPACE=1 unshare -rm "$top/t/606-full-disk.sh"
    exit
fi
export VALKERN_POLICY=wait

warm 1..4
limit=$(($(stat -c %s cache/cache-v2.mdb) + 6000))
run prlimit --fsize="$limit" drive file=probe.cu:probe 10..29
ok 'under a file size limit launches are served, with the cause' ended 0 '29 variant 7' 'File too large'
is 'in one warning' "$(wc -l <err)" 1
ok 'old entries survive' holds 1..4
run prlimit --fsize="$limit" valkern warm probe.cu probe n=30..49 --arch sm_90 -j1
ok 'warm fails, and names the cause' ended 1 'File too large'
run prlimit --fsize=9000 valkern pack -o app.valpack
ok 'so does pack' ended 1 'File too large'
run prlimit --fsize=9000 valkern prune
ok 'and prune' ended 1 'File too large'
is 'which leave nothing behind' "$(echo app.valpack* .app* cache/*.new)" 'app.valpack* .app* cache/*.new'
ok 'and lose nothing' holds 1..4
launched=$(VALKERN_RECORD=records prlimit --fsize=1 drive file=probe.cu:probe 50 2>&1)
ok 'a limit of one byte raises no signal in a program that records' grep -q '50 variant 7' <<<"$launched"

if test -z "${IN_NAMESPACE:-}"; then
    skip 'a full disk' 'no mount namespace can be made'
    done_testing
fi
mkdir disk
mount -t tmpfs -o size=256k,nr_inodes=16,mode=700 none disk
export VALKERN_CACHE=$scratch/disk/cache
warm 1..4
cat /dev/zero >disk/ballast 2>/dev/null
launch 10..19
ok 'on a full disk launches are served, with the cause' ended 0 '19 variant 7' 'No space left'
warm 20..29
ok 'warm fails, and names the cause' ended 1 'No space left'
run valkern pack -o disk/app.valpack
ok 'so does pack' ended 1 'No space left'
run valkern prune
ok 'and prune' ended 1 'No space left'
ok 'old entries survive' holds 1..4
run valkern prune --all
ok 'prune --all makes room even so' ended 0
VALKERN_CACHE=$scratch/disk/other launch 5
ok 'a cache that cannot be begun costs no launch' ended 0 '5 variant 7'
rm disk/ballast
launch 20
ok 'with room again, entries are saved' holds 20
touch disk/{1..16} 2>/dev/null
VALKERN_CACHE=$scratch/disk/third launch 5
ok 'a disk with no inode left costs no launch' ended 0 '5 variant 7' 'No space left'
await no_workers
umount disk

done_testing
