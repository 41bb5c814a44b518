#!/bin/bash
#PBS -l select=3:ncpus=32:mem=120gb,walltime=4:00:00
# Under Torque: -l nodes=3:ppn=32,walltime=4:00:00

cd "$PBS_O_WORKDIR" || exit
mrlaunch job.toml
status=$?
[ $status = 75 ] && qsub pbs.sh
exit $status
