#!/usr/bin/env bash
# --shard auto under a real Slurm. The test starts one of its own, in namespaces that have only a
# loopback network and that end with the test.
apart=(unshare --net --pid --fork --mount-proc --kill-child)
PATH=$PATH:/usr/sbin
if test $$ != 1; then
    if ! type munged slurmctld slurmd sbatch ip &>/dev/null || ! "${apart[@]}" true 2>/dev/null; then
        echo '1..0 # SKIP it needs Slurm, MUNGE, ip, and the right to make namespaces'
        exit 0
    fi
    exec "${apart[@]}" "$0"
fi
# shellcheck source=t/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
unset "${!SLURM_@}" "${!SBATCH_@}"
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Slurm resolves no IPv4 address while 127.0.0.1 is the only one

export SLURM_CONF=$scratch/slurm.conf
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
LaunchParameters=use_interactive_step
NodeName=node NodeAddr=127.0.0.1 CPUs=32
PartitionName=all Nodes=node Default=YES
END
mkdir state spool
(umask 077 && head -c 128 /dev/urandom >munge.key)
munged --force --key-file="$scratch/munge.key" --socket="$scratch/munge.socket" \
    --pid-file="$scratch/munged.pid" --log-file="$scratch/munged.log" --seed-file="$scratch/munge.seed"
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D -N node >slurmd.log 2>&1 &
run timeout 60 sh -c 'until sinfo -h -o %t | grep -qx idle; do sleep 0.2; done'
ok 'Slurm starts' ended 0
test $status = 0 || { sed 's/^/# /' ./*.log && done_testing; }

# What a pack with no variants lacks is a shard's share, and finding that compiles nothing.
echo 'template <int N> __global__ void k(int *x) { *x = N; }' >k.cu
valkern warm k.cu 'k<{n}>' n=0 --arch sm_90 -o other.valpack >/dev/null
cat >share <<'END'
#!/bin/sh
valkern warm k.cu 'k<{n}>' n=1..12 --arch sm_90 --shard auto --check other.valpack >"$(mktemp -p "$1")" 2>&1
true
END
chmod +x share

# Prints how many variants each process took, and how many different ones they took in all.
shares() {
    echo "$(cd "$1" && grep -ch '^missing' ./* | sort -n | xargs) of $(grep -oh '^missing[^)]*' "$1"/* | sort -u | wc -l)"
}
# submit NAME LAUNCHER SBATCH-OPTION...
submit() {
    mkdir "$1"
    sbatch -Q -o /dev/null "${@:3}" --wrap "$2 ./share $1"
}
submit steps srun -n 4
submit narrow 'srun -n 2' -n 4
submit script '' -n 4
submit array '' --array=3-9:2 -n 2
submit both srun --array=1-2 -n 3
submit gap '' --array=0,1,3
submit gaps srun --array=0,2,3,5 -n 1
mkdir terminal allocation inherited
script -qc "srun -n 4 --pty sh -c 'test ! -t 0 || ./share terminal'" /dev/null </dev/null >/dev/null
salloc -Q -n 4 ./share allocation
# shellcheck disable=SC2016
srun -n 2 sh -c 'test $SLURM_PROCID = 0 || sbatch -Q -o /dev/null -n 4 --wrap "./share inherited"'
timeout 120 sh -c 'while squeue -h | grep -q .; do sleep 0.2; done'


is 'the ranks of srun share the work' "$(shares steps)" '3 3 3 3 of 12'
is 'also when the step is narrower than the job' "$(shares narrow)" '6 6 of 12'
is 'a batch script with no srun does it all' "$(shares script)" '12 of 12'
is 'as does a shell in an allocation' "$(shares allocation)" '12 of 12'
is "and one on srun's terminal" "$(shares terminal)" '12 of 12'
is "and a script that inherits the variables of another job's step" "$(shares inherited)" '12 of 12'
is 'the elements of an array share it' "$(shares array)" '3 3 3 3 of 12'
is 'and so do their ranks' "$(shares both)" '2 2 2 2 2 2 of 12'
is 'an array with a gap' "$(shares gap)" '4 4 4 of 12'
is 'elements that cannot tell their place leave nothing out' "$(shares gaps)" '3 3 6 6 of 12'
done_testing
