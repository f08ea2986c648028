#!/usr/bin/env bash
# Run a command beside a one-node SLURM of its own, which ends with it. Needs Debian's packages
# munge, slurmctld, slurmd and slurm-client; leaves the machine's configuration of them alone.
set -euo pipefail
PATH=$PATH:/usr/sbin
state=$(mktemp -d)
chmod 755 "$state"
export SLURM_CONF=$state/slurm.conf
daemons=()

stop() {
    scancel --me || true
    kill "${daemons[@]}" || true
    wait
    rm -r "$state"
}
trap stop EXIT

# The node claims more than it may have, so that the profile's requests fit on any machine.
cat > "$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=localhost CPUs=4 RealMemory=32000
PartitionName=all Nodes=ALL Default=YES State=UP
CONF

# Snakemake's plugin drops every SLURM_ variable, so each client is told the configuration anew.
mkdir "$state/bin"
for client in sacct sbatch scancel scontrol sinfo squeue srun; do
    printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v $client)" \
        > "$state/bin/$client"
done
chmod +x "$state"/bin/*
PATH=$state/bin:$PATH

mungekey --create --keyfile "$state/munge.key"
munged --foreground --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" 2> "$state/munged.log" &
daemons+=($!)
timeout 10 sh -c "until [ -S '$state/munge.socket' ]; do sleep 0.1; done"
slurmctld -D 2> "$state/slurmctld.log" &
daemons+=($!)
slurmd -D -N localhost 2> "$state/slurmd.log" &
daemons+=($!)
timeout 30 sh -c 'until sinfo --noheader --format %t | grep -qx idle; do sleep 0.5; done' ||
    { tail "$state"/*.log; exit 1; }

"$@"
squeue --states all --format "%.4i %.10T %.5C %.8m %.10l %.6M %k"
