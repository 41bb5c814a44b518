#!/bin/bash
#SBATCH --nodes=3 --exclusive --time=4:00:00
#SBATCH --no-kill --requeue --open-mode=append
# sbatch slurm.sh job.toml

mrlaunch "$@"
status=$?
# 75 means that it has saved its work, and will go on from there.
[ $status = 75 ] && scontrol requeue "$SLURM_JOB_ID"
exit $status
