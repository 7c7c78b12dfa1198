"""What a script or a notebook defines, on a worker that cannot import it.

It travels by value. On arrival it becomes the worker's `__main__`, so that its functions share their
globals, and `multiprocessing` finds them by name, as in the script's own process.
"""

import io
import sys
from collections.abc import Callable
from functools import cache
from pathlib import PurePath
from types import ModuleType
from typing import Any

from rayflow.authoring import class_fields, unpickling

imported: list[ModuleType] = []
"""On a worker, the files that its run's targets are in."""


def name_in_script(thing: Any) -> str | None:
    """Of a function, a step or a class that the script defines at its top level."""
    if callable(thing) and getattr(thing, "__module__", None) == "__main__":
        name = getattr(thing, "__qualname__", None)
        if isinstance(name, str) and vars(sys.modules["__main__"]).get(name) is thing:
            return name
    return None


@cache
def _main() -> ModuleType:
    """The process serves one run, and has no more use for Ray's."""
    sys.modules["__main__"] = module = ModuleType("__main__")
    return module


class ScriptUnpickler(unpickling.Unpickler):
    """Only for a worker."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return _in_main(found) if (module, name) == ("cloudpickle.cloudpickle", "_make_function") else found


def _in_main(make_function: Callable[..., Any]) -> Callable[..., Any]:
    def make(code: Any, names: dict[str, Any], *rest: Any) -> Any:
        if names.get("__name__") == "__main__":
            vars(_main()).update(names)
            names = vars(_main())
        return make_function(code, names, *rest)

    return make


def load(data: bytes) -> Any:
    """One object, or several in a dict."""
    found = ScriptUnpickler(io.BytesIO(data)).load()
    for thing in found.values() if isinstance(found, dict) else [found]:
        if getattr(thing, "__module__", None) == "__main__" and "." not in getattr(
            thing, "__qualname__", "."
        ):
            setattr(_main(), thing.__qualname__, thing)
    return found


def lookup(name: str, read: Callable[[], bytes | None]) -> Any:
    """The script is read once in a process, so that a model which one step loads is there for the next."""
    if name not in vars(_main()) and (data := read()):
        load(data)
    return getattr(_main(), name)


def script_class(script: str, name: str, fields: tuple[str, ...], pickled: bytes) -> Any:
    """A class of a value's. Where the script is at hand it is the script's, so that `isinstance` holds.

    That may be a module, since a rerun from another process imports the script.
    """
    for module in (sys.modules["__main__"], *imported):
        kind = vars(module).get(name)
        if isinstance(kind, type) and file_of(module) == script:
            class_fields.check_fields(kind, fields)
            return kind
    return _by_value(pickled)


_by_value = cache(unpickling.loads)


def file_of(module: ModuleType) -> str:
    """Empty for a notebook."""
    return PurePath(getattr(module, "__file__", None) or "").name
