#!/bin/bash
# A job that outlasts the time limit: it saves a checkpoint shortly before, and queues itself again.
# Copy this, set the resources, and submit it: sbatch resumable.sbatch JOB.tg [OPTION…]
#SBATCH --job-name=tegula
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
##SBATCH --partition=NAME
##SBATCH --account=NAME

# module load openmpi

# mpirun would load OpenCL's drivers, and one with LLVM in it swallows SIGUSR1.
export HWLOC_COMPONENTS=-opencl

# A requeued job keeps its id, so it finds its own checkpoints and no other job's.
mpirun --bind-to none tegula run "$@" --checkpoint "checkpoints-$SLURM_JOB_ID" --resume &
launcher=$!

# Slurm signals this shell alone, and a signal ends `wait` early. TERM means that the job is being
# cancelled: the ranks get that too.
trap 'interrupted=yes; kill -USR1 "$launcher"' USR1
trap 'interrupted=yes cancelled=yes' TERM
interrupted=yes cancelled=''
while [[ -n $interrupted ]]; do
  interrupted=''
  wait "$launcher"
  status=$?
done

if ((status == 75)) && [[ -z $cancelled ]]; then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
