"""A route or a command calls a query or a client. Only those open transactions."""

import re
from pathlib import Path

import rayflow

_ROOT = Path(rayflow.__file__).parent


def test_no_route_or_command_opens_a_transaction():
    sources = {path: path.read_text() for face in ("gateway", "cli") for path in (_ROOT / face).rglob("*.py")}
    faces = {path: text for path, text in sources.items() if "@router." in text or "cli" in path.parts[-2:]}
    assert len(faces) > 25
    assert [path.name for path, text in faces.items() if re.search(r"\.database\b|sqlalchemy", text)] == []
