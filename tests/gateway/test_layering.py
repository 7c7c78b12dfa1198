"""A route or a command calls a query or a client. Only those open transactions."""

import re
import subprocess
import sys
from pathlib import Path

import rayflow

_ROOT = Path(rayflow.__file__).parent


def test_no_route_or_command_opens_a_transaction():
    sources = [path for face in ("gateway", "cli") for path in (_ROOT / face).rglob("*.py")]
    with_sql = {path.name for path in sources if re.search(r"\.database\b|sqlalchemy", path.read_text())}
    assert with_sql == {"lifecycle.py", "first_token.py"}  # These hold no route.


def test_oozies_commands_do_not_load_the_gateway():
    script = "import sys, rayflow.cli.oozie_client; print('rayflow.gateway' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
