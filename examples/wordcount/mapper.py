#!/usr/bin/env python3
"""Prints each word with a count of one."""

import sys

for line in sys.stdin.buffer:
    if words := line.split():
        sys.stdout.buffer.write(b"\t1\n".join(words) + b"\t1\n")
    else:
        print("reporter:counter:wordcount,blank lines,1", file=sys.stderr)
