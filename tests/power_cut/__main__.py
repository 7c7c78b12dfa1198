"""Cuts the power after each commit of a gateway at work, and resumes its runs: python -m tests.power_cut"""

import argparse
import sys
import tempfile
import traceback
from pathlib import Path

from tests.power_cut.run import Trial

parser = argparse.ArgumentParser(prog="python -m tests.power_cut", description=__doc__)
parser.add_argument(
    "--every", type=int, default=1, help="resumes only one cut in so many, and opens the rest"
)
options = parser.parse_args()
failed = 0
with tempfile.TemporaryDirectory() as folder:
    trial = Trial(Path(folder))
    cuts = trial.record()
    for number, cut in enumerate(cuts, 1):
        check = trial.check_it_opens if number % options.every else trial.check_it_resumes
        try:
            check(cut)
        except Exception:
            failed += 1
            print(f"Cut {number}:", traceback.format_exc(), flush=True)
print(f"{len(cuts)} cuts opened, {len(cuts) // options.every} resumed, {failed} failed")
sys.exit(bool(failed))
