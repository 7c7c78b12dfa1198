"""Whether this process is set up for OpenLineage. Its client takes too long to import to be asked."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_VARIABLES = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__TRANSPORT")
_FILES = ("openlineage.yml", "~/.openlineage/openlineage.yml")


def emits_lineage() -> bool:
    if not _has_client() or os.environ.get("OPENLINEAGE_DISABLED", "").strip().lower() == "true":
        return False
    has_variable = any(os.environ[name] for name in os.environ if name.startswith(_VARIABLES))
    return has_variable or any(Path(each).expanduser().is_file() for each in _FILES)


@cache
def _has_client() -> bool:
    return find_spec("openlineage") is not None
