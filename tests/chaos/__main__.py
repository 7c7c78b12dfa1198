"""Runs, schedules and datasets under random faults: python -m tests.chaos --faults 200 --seed 1"""

import argparse
import json
import signal
import sys

from tests.chaos.plan import WEIGHTS
from tests.chaos.run import run
from tests.support.links import why_no_link_faults

parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument(
    "--kinds", nargs="+", choices=WEIGHTS, default=list(WEIGHTS), metavar="KIND", help="of: %(choices)s"
)
parser.add_argument("--minutes", type=float, default=1e6, help="stops striking then, and audits")
parser.add_argument("--sqlite", action="store_true", help="one gateway, and SQLite on the disk that fills")
parser.add_argument("--keep", metavar="FOLDER", help="for the logs and the store, even with no breach")
options = parser.parse_args()
if reason := why_no_link_faults():
    sys.exit(reason)
signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it reports, and PostgreSQL is stopped.
figures, breaches = run(**vars(options))
print(json.dumps(figures, indent=2), *breaches[:50], f"{len(breaches)} breaches", sep="\n")
sys.exit(bool(breaches))
