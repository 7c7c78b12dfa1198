"""Finds the Python object that `file.py:Name` or `package.module:Name` stands for."""

import hashlib
import importlib
import importlib.util
import re
import sys
import traceback
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from rayflow.authoring import scripts
from rayflow.authoring.attempt_secrets import masked
from rayflow.model.errors import CheckFailedError, DamagedError, InputError, did_you_mean

PICKLED = ".pickle"
"""The ending of a file in a snapshot that holds an object which no module could give a worker."""
ALIAS = "_rayflow_"
"""Begins the name of a module whose file cannot be imported under its own."""

_REFERENCE = re.compile(r"(?P<place>.+\.py|.+\.pickle|[^\W\d][\w.]*):(?P<name>[^\W\d][\w.]*)", re.DOTALL)
_SNAPSHOT = r"/code/[0-9a-f]{32}/"
_OWN_FOLDER = str(Path(__file__).parent.parent)
_EVENT_LOOP = [str(Path(traceback.__file__).parent / "asyncio" / name) for name in ("runners", "base_events")]


def is_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text) is not None


def split(reference: str) -> tuple[str, str]:
    if not (match := _REFERENCE.fullmatch(reference.strip())):
        raise InputError(f"{reference!r} names no Python object; write file.py:Name or package.module:Name")
    return match["place"], match["name"]


def load(reference: str, folder: Path) -> Any:
    """Files and modules are looked for in `folder` first. Any failure is an `InputError`."""
    place, name = split(reference)
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
    if place.endswith((".py", PICKLED)) and not (folder / place).is_file():
        others = [str(path.relative_to(folder)) for path in folder.glob("*.py")]
        raise InputError(f"there is no file {place} among the app's files{did_you_mean(place, others)}")
    try:
        if place.endswith(PICKLED):
            return _unpickle(folder / place)
        found: Any = _import_file(folder, place) if place.endswith(".py") else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise InputError(f"{place} cannot be imported:\n{users_traceback(error)}") from None
    if is_in_snapshot(folder) and found not in scripts.imported:
        scripts.imported.append(found)
    for part in name.split("."):
        if not hasattr(found, part):
            raise InputError(f"{place} has nothing named '{name}'{did_you_mean(part, dir(found))}")
        found = getattr(found, part)
    return found


def load_for_calls(source: str, module: str, folder: Path) -> None:
    """Imports what the pickles of a traced workflow refer to. `module` is the source's name in them."""
    if source:
        # Whoever traced it may have imported the same file under another name.
        sys.modules.setdefault(module, sys.modules[load(source, folder).__module__])
    elif str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


@cache
def _unpickle(path: Path) -> Any:
    return scripts.load(path.read_bytes())


def _import_file(folder: Path, place: str) -> ModuleType:
    """Under a name that is the same in every process, since pickled payloads refer to it."""
    path = folder / place
    if str(path.parent) not in sys.path:
        sys.path.insert(1, str(path.parent))  # A script expects to import its neighbours.
    parts = Path(place).with_suffix("").parts
    name = ".".join(parts)
    if not any("." in part or "/" in part for part in parts) and _leads_into(parts[0], folder):
        return importlib.import_module(name)
    alias = f"{ALIAS}{hashlib.sha256(place.encode()).hexdigest()[:12]}"
    if (known := sys.modules.get(alias)) and known.__file__ == str(path):
        return known
    spec = importlib.util.spec_from_file_location(alias, path)
    assert spec and spec.loader
    module = sys.modules[alias] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[alias]
        raise
    return module


def _leads_into(top: str, folder: Path) -> bool:
    """Whether importing that name gives the folder's module, and not one such as Python's own `email`."""
    if top in sys.stdlib_module_names or top == "__main__" or not (spec := importlib.util.find_spec(top)):
        return False
    return any(Path(at).parent == folder for at in spec.submodule_search_locations or [spec.origin or ""])


def users_traceback(error: BaseException) -> str:
    """A traceback that starts at the user's own frame, and leaves out rayflow's."""
    report = traceback.TracebackException.from_exception(error)
    pending = [report]
    while pending:
        each = pending.pop()
        each.stack[:] = [frame for frame in each.stack if is_users(frame)]
        pending += filter(None, (each.__cause__, each.__context__, *(each.exceptions or ())))
    return masked(shorten_paths("".join(report.format()).rstrip()))


def shorten_paths(text: str) -> str:
    """Names files as the user knows them, not by their place in an unpacked snapshot."""
    return re.sub(rf'File "[^"\n]*{_SNAPSHOT}', 'File "', text)


def is_in_snapshot(folder: Path) -> bool:
    return re.search(_SNAPSHOT, f"{folder}/") is not None


def is_users(frame: traceback.FrameSummary) -> bool:
    hidden = (f"{_OWN_FOLDER}/", "<frozen ", *_EVENT_LOOP)
    return not frame.filename.startswith(hidden) and "importlib" not in frame.filename


def describe(error: BaseException) -> str:
    """An exception on one line, as far as its message allows."""
    if isinstance(error, InputError | DamagedError | CheckFailedError):
        return masked(str(error))
    lines = traceback.format_exception_only(error)
    return masked(lines[-1 if isinstance(error, SyntaxError) else 0].strip())


def as_text(values: Mapping[Any, Any]) -> dict[str, str]:
    return {str(name): str(value) for name, value in values.items()}
