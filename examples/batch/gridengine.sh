#!/bin/bash
#$ -cwd -S /bin/bash -pe mpi 96 -l h_rt=4:00:00 -r y
# The parallel environment needs control_slaves TRUE.

mrlaunch job.toml
status=$?
# Grid Engine requeues a job that exits with 99.
exit $((status == 75 ? 99 : status))
