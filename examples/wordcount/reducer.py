#!/usr/bin/env python3
"""Adds up each word's counts. The lines of one word arrive together."""

import sys
from itertools import groupby
from operator import itemgetter

pairs = (line.split(b"\t") for line in sys.stdin.buffer)
for word, group in groupby(pairs, itemgetter(0)):
    sys.stdout.buffer.write(b"%s\t%d\n" % (word, sum(int(count) for _, count in group)))
