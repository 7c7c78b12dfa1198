#!/bin/sh
# Lines of name=value on standard output become the action's data.
awk -F, '{ cents += $4 } END { printf "orders=%d\nrevenue=%.2f\n", NR, cents / 100 }' "$1"
