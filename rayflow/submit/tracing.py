"""Reads a Python workflow: binds its parameters, traces its body, and says how to find it again."""

import ast
import base64
import importlib
import pickle
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from types import ModuleType
from typing import Any

from rayflow.actions.steps.trace_inputs import AppPlacer, params_as_json
from rayflow.authoring import references
from rayflow.authoring.bodies import Drafter
from rayflow.authoring.clashes import own_modules_first
from rayflow.authoring.packing import Packed
from rayflow.authoring.workflows import Workflow
from rayflow.model import graph
from rayflow.model.errors import InputError
from rayflow.model.run import Source
from rayflow.model.secrets import secrets_of
from rayflow.store import secret_code
from rayflow.store.snapshots import Contents

_PICKLED_PARAMS = "pickled-params"
"""In a source's options: the parameters that JSON would not give back as they were."""
_MAX_PICKLED = 2**22
_imported: dict[str, ModuleType] = {}
"""The modules that were imported for a target, and not by this process's own code."""


@dataclass(frozen=True, slots=True)
class Traced:
    workflow: graph.Workflow
    params: dict[str, Any]
    contents: Contents
    source: Source | None


def trace(
    workflow: Workflow[..., Any],
    packed: Packed,
    params: Mapping[str, Any],
    options: Mapping[str, Any],
    nominal_time: datetime,
    without: Collection[Path],
    tz: str | None = None,
) -> Traced:
    for name in (name for name, value in options.items() if value is not None and name != _PICKLED_PARAMS):
        raise InputError(f"the option {name} is for a processor; a workflow sets it in @rf.step(...)")
    earlier = pickle.loads(base64.b64decode(options[_PICKLED_PARAMS])) if _PICKLED_PARAMS in options else {}
    given = workflow._bind({**earlier, **params})
    pickled_name = (
        place if (place := references.split(packed.reference)[0]).endswith(references.PICKLED) else ""
    )
    placer = AppPlacer(packed.root, [Path.cwd()], without)
    drafter = Drafter(
        packed.root, "" if pickled_name else packed.reference, placer, module=workflow.__module__, tz=tz
    )
    # These come first, since the body may change what it is given.
    everything = in_effect(workflow, given, nominal_time, tz)
    source = _source(workflow, packed.target or _in_main(workflow), given)
    with own_modules_first(packed.root, _sources(packed)):
        drawn = drafter.draft(workflow, (), given, nominal_time)
    # The graph has the workflow's own pickles.
    code = {name: file for name, file in packed.contents.items() if name != pickled_name}
    mark = {secret_code.MARK: b""} if drafter.files and secrets_of(everything) else {}
    return Traced(drawn, everything, {**code, **placer.files, **drafter.files, **mark}, source)


def in_effect(
    workflow: Workflow[..., Any], given: Mapping[str, Any], nominal_time: datetime, tz: str | None = None
) -> dict[str, Any]:
    """Every parameter as people are shown it, the defaults too."""
    return params_as_json({**workflow._defaults(nominal_time, tz), **given})


def _source(workflow: Workflow[..., Any], target: str | None, given: Mapping[str, Any]) -> Source | None:
    if target is None:
        return None
    plain = {
        name: text for name, text in params_as_json(given).items() if _reads_back(workflow, given, name, text)
    }
    if not (rest := {name: value for name, value in given.items() if name not in plain}):
        return Source(target, plain)
    import cloudpickle

    try:
        pickled = cloudpickle.dumps(rest)
    except Exception:  # The body alone used it. A rerun keeps this graph.
        return None
    options = {_PICKLED_PARAMS: base64.b64encode(pickled).decode()}
    return Source(target, plain, options) if len(pickled) <= _MAX_PICKLED else None


def _reads_back(workflow: Workflow[..., Any], given: Mapping[str, Any], name: str, text: Any) -> bool:
    try:
        back = workflow._bind({**given, name: text})[name]
    except InputError:
        return False
    return type(back) is type(given[name]) and (back == given[name]) is True


def _in_main(workflow: Workflow[..., Any]) -> str | None:
    """A script is read again only if importing it would not start another run. A notebook, only by itself."""
    main, name = sys.modules["__main__"], workflow.__qualname__
    if workflow.__module__ != "__main__" or getattr(main, name, None) is not workflow:
        return None
    path = Path(getattr(main, "__file__", None) or "").absolute()
    if path.suffix == ".py" and path.is_file():
        tests = (node.test for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.If))
        if any("__name__ == '__main__'" in ast.unparse(test) for test in tests):
            return f"{path}:{name}"
    return f"__main__:{name}"


def _sources(packed: Packed) -> list[Path]:
    return [file for file in packed.contents.values() if isinstance(file, Path) and file.suffix == ".py"]


def load_afresh(packed: Packed) -> Any:
    """As a fresh interpreter would: with the files as they are now, and nothing left of an earlier run."""
    with _in_place_of_earlier(packed), own_modules_first(packed.root, _sources(packed), anew=True):
        return _load(packed)


@contextmanager
def _in_place_of_earlier(packed: Packed) -> Iterator[None]:
    """Two targets can each have a `helpers.py`. Only what was imported for a target is ever forgotten."""
    tops = {file.relative_to(packed.root).parts[0].removesuffix(".py") for file in _sources(packed)}

    def is_targets(name: str) -> bool:
        return name.partition(".")[0] in tops or name.startswith(references.ALIAS)

    for name in [name for name in _imported if is_targets(name)]:
        if _imported.pop(name) is sys.modules.get(name):
            del sys.modules[name]
    if tops:
        sys.path[:] = dict.fromkeys([str(packed.root), *sys.path])
        importlib.invalidate_caches()
    before = set(sys.modules)
    try:
        yield
    finally:
        _imported.update({name: sys.modules[name] for name in set(sys.modules) - before if is_targets(name)})


def _load(packed: Packed) -> Any:
    thing = references.load(packed.reference, packed.root)
    if isinstance(thing, Workflow) and thing._is_stale():
        files = {str(file) for file in packed.contents.values() if isinstance(file, Path)}
        for name, module in list(sys.modules.items()):
            if name != "__main__" and getattr(module, "__dict__", {}).get("__file__") in files:
                del sys.modules[name]
        return references.load(packed.reference, packed.root)
    return thing


def live_in_main(target: str) -> Any:
    """What this process's own script or notebook has under that name now, if the target is one of its."""
    (place, name), main = references.split(target), sys.modules["__main__"]
    file = getattr(main, "__file__", None)
    is_own = place == "__main__" or (file and Path(place) == Path(file).absolute())
    return found if is_own and isinstance(found := getattr(main, name, None), Workflow) else None
