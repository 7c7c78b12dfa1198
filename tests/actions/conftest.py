import json
import sys

import pytest

from rayflow.model.site import Site
from tests.support.actions import Bench, write


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def client(bench):
    """Installs a stand-in, and gives the function that reads the arguments of its calls."""

    def install(program, then=""):
        noted = bench.folder / f"{program}.calls"
        script = f"import json, sys\nprint(json.dumps(sys.argv[1:]), file=open({str(noted)!r}, 'a'))\n{then}"
        (path := write(bench.folder / "bin" / program, f"#!{sys.executable} -S\n{script}")).chmod(0o755)
        bench.site = Site(clients={**bench.site.clients, program: str(path)})
        return lambda: [json.loads(line) for line in noted.read_text().splitlines()]

    return install
