#!/bin/bash
# flux batch -N 3 -t 4h flux.sh

mrlaunch job.toml
status=$?
[ $status = 75 ] && flux --parent batch -N 3 -t 4h flux.sh
exit $status
