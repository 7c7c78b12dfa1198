"""Workflows, fan-outs and a schedule under random faults: python -m tests.chaos --faults 200 --seed 1"""

import argparse
import json
import signal
import sys
from contextlib import ExitStack

from tests.chaos.run import run
from tests.support.hosts import why_no_namespaces
from tests.support.postgres import started

parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--minutes", type=float, default=1e6, help="stops striking then, and audits")
parser.add_argument("--sqlite", action="store_true", help="SQLite on the disk that fills, not PostgreSQL")
parser.add_argument("--keep", metavar="FOLDER", help="copies every host's logs there")
options = parser.parse_args()
if reason := why_no_namespaces():
    sys.exit(reason)
signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that PostgreSQL is stopped.
with ExitStack() as stack:
    postgres = None if options.sqlite else stack.enter_context(started())
    url = postgres and postgres.url("postgres")
    figures, breaches = run(
        options.faults, options.seed, postgres, url, minutes=options.minutes, keep=options.keep
    )
print(json.dumps(figures, indent=2), *breaches, f"{len(breaches)} breaches", sep="\n")
sys.exit(bool(breaches))
