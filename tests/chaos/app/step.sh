#!/bin/sh
# step.sh FOLDER RUN ACTION SECONDS. It leaves a daemon that holds a lock until the action is over,
# so an attempt that cannot have the lock has started while something of an earlier one still runs.
began=$(date +%s%N)
echo "$2 $3 $began" >> "$1/executions"
exec 9> "$1/locks/$2-$3"
flock -n 9 || echo "$2 $3" >> "$1/overlaps"
if [ "$3" = left ]; then  # It is in the pool, whose two slots are two locks.
    { exec 8> "$1/locks/slot-0"; flock -n 8; } || { exec 8> "$1/locks/slot-1"; flock -n 8; } ||
        { exec 8> "$1/locks/slot-0"; flock -n 8; } || echo "$2 $3" >> "$1/too-many"
elif [ "$3" = alone ]; then
    { exec 8> "$1/locks/single"; flock -n 8; } || echo "$2 $3" >> "$1/too-many"
fi
setsid sh -c 'trap "" TERM; sleep 86400; : chaos-daemon' < /dev/null > /dev/null 2>&1 &
# The file `hold` is there while faults strike, so that some work would outlast the longest.
[ "$3" = alone ] && while [ -e "$1/hold" ]; do echo holding; sleep 0.5; done
sleep "$4"
kill -9 -$!
echo "began=$began"
