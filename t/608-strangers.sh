#!/usr/bin/env bash
# A cubin is code, so a cache that someone else could have written is not used.
# shellcheck source=t/faults/rig.sh
. "$(dirname "$0")/faults/rig.sh"

export VALKERN_POLICY=wait
VALKERN_CACHE=$scratch/sound warm 4
stranger=54321

fresh() {
    rm -rf cache link
    cp -a sound cache
    export VALKERN_CACHE=$scratch/cache
}

# refused NAME REASON
refused() {
    launch 4 5 counters
    ok "$1 is refused with the reason, and the launch is served" ended 0 '4 variant 7' ' cache=0 ' "$2"
    warm 6
    ok 'warm refuses it' ended 1 "$2"
    run valkern pack -o app.valpack
    ok 'so does pack' ended 1 "$2"
    ok 'it is left as it was' cmp sound/cache-v2.mdb cache/cache-v2.mdb
}

fresh
ln -s cache link
VALKERN_CACHE=$scratch/link launch 4 counters
ok "one's own link to one's own folder is used" ended 0 ' cache=1 ' 'troubles=0'

fresh && chmod 777 cache
refused 'a folder that all can write' 'writable by other users'
fresh && chmod 1777 cache
refused 'a sticky one' 'writable by other users'
fresh && chmod 666 cache/cache-v2.mdb
refused 'a file that all can write' 'writable by other users'

fresh
echo precious >victim
ln -sf ../victim cache/cache-v2.mdb.new
ln -sf ../victim cache/claims
launch 5
run valkern prune
is 'links inside the folder are not written through' "$(cat victim)" precious

fresh
(umask 0 && VALKERN_CACHE=$scratch/loose warm 4)
VALKERN_CACHE=$scratch/loose ok 'a cache made under umask 0 can be used again' holds 4

if ! chown "$stranger" victim 2>/dev/null; then
    skip 'folders and links of another user' 'files cannot be given away'
    done_testing
fi
fresh && chgrp "$stranger" cache && chmod 770 cache
refused 'a folder that a group can write' 'writable by other users'
fresh && chown "$stranger" cache
refused "another user's folder" "another user ($stranger)"
fresh && chown "$stranger" cache/cache-v2.mdb
refused "another user's file" "another user ($stranger)"
fresh && ln -s cache link && chown -h "$stranger" link
VALKERN_CACHE=$scratch/link refused "another user's link" 'a link that another user'
fresh && ln -s . link && chown -h "$stranger" link
VALKERN_CACHE=$scratch/link/cache refused 'such a link higher up' 'a link that another user'
fresh && ln -s cache link && chown -h "$stranger" link && ln -s link own
VALKERN_CACHE=$scratch/own refused "such a link behind one's own" 'a link that another user'

done_testing
