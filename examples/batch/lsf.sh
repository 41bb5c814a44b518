#!/bin/bash
#BSUB -n 96 -R "span[ptile=32]" -W 4:00 -Q 75
# bsub <lsf.sh; -Q requeues the job when it exits with 75.

exec mrlaunch job.toml
