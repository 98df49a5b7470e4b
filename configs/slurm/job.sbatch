#!/bin/bash
# One run of a job. Copy this, set the resources, and submit it: sbatch job.sbatch JOB.tg [OPTION…]
#SBATCH --job-name=tegula
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=00:30:00
##SBATCH --partition=NAME
##SBATCH --account=NAME
set -e

# module load openmpi

# The ranks of a node divide its cores and memory themselves. Where `srun --mpi=list` shows pmix,
# `srun --mpi=pmix tegula …` does as well.
mpirun --bind-to none tegula run "$@"
