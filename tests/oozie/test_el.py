import json
from pathlib import Path

import pytest

from rayflow.oozie.el import ELError, render

CASES = [json.loads(line) for line in Path(__file__).with_name("el.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_conformance(case):
    if case.get("error"):
        with pytest.raises(ELError):
            render(case["expr"], case.get("vars", {}))
    else:
        assert render(case["expr"], case.get("vars", {})) == case["expect"]
