#!/usr/bin/env bash
# A cache folder on a network file system is left alone, and a local one is used.
# shellcheck source=t/faults/rig.sh
. "$(dirname "$0")/faults/rig.sh"

mkdir remote
local_cache=$scratch/valkern-$(id -u)
remote() {
    run env "$inject" INJECT_UNDER="$scratch/remote" INJECT_FS="$1" VALKERN_POLICY=wait "${@:2}"
}

for kind in NFS=0x6969 Lustre=0x0bd00bd0 GPFS=0x47504653 WekaFS=0x18031977 AFS=0x6b414653 \
    GFS2=0x01161970 OCFS2=0x7461636f OrangeFS=0x20030528 9p=0x01021997; do
    remote "${kind#*=}" VALKERN_CACHE="$scratch/remote/a/b" drive file=probe.cu:probe 4 5
    ok "on ${kind%=*} a launch is served, and the log names the local folder" \
        ended 0 '5 variant 7' "is on ${kind%=*}" "using $local_cache"
    is 'in one warning' "$(wc -l <err)" 1
done
VALKERN_CACHE=$local_cache ok 'the local folder has the variants' holds 4 5
is 'and is private' "$(stat -c %a "$local_cache")" 700

remote 0x6969 env -u VALKERN_CACHE -u XDG_CACHE_HOME HOME="$scratch/remote" drive file=probe.cu:probe 4 counters
ok 'a home on NFS leads to the same folder' ended 0 'cache=1 compiles=0'

export VALKERN_CACHE=$scratch/remote/cache
remote 0x6969 valkern warm probe.cu probe n=6 --arch sm_90
ok 'warm uses it too, and says so' ended 0 "using $local_cache"
remote 0x6969 valkern prune
ok 'and prune' ended 0 '3 kept'
is 'nothing was written on the network' "$(ls -A remote)" ''

remote 0x6969 valkern pack -o "$scratch/remote/app.valpack"
remote 0x6969 VALKERN_CACHE=none VALKERN_NVRTC=none VALKERN_PACKS="$scratch/remote/app.valpack" \
    drive name=probe 6 counters
ok 'a pack can be written and read there' ended 0 'pack=1' 'troubles=0'

done_testing
