"""Pickles what a script or a notebook defines, so that a worker's traceback can still show its lines."""

import copyreg
import dataclasses
import functools
import io
import linecache
import marshal
import pickle
import pkgutil
import sys
from types import CodeType
from typing import IO, Any

import cloudpickle

from rayflow.authoring import class_fields, scripts
from rayflow.model.errors import InputError

_PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor}"
_CACHED: Any = type(functools.cache(print))

# A dataclass that travels by value would arrive with a copy of this, which passes for a field's default.
copyreg.pickle(type(dataclasses.MISSING), lambda _: (pkgutil.resolve_name, ("dataclasses:MISSING",)))


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Cloudpickle alone names every file `<dynamic-code>`."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type) and (checked := class_fields.reduce_class(thing)) is not NotImplemented:
            return checked
        if type(thing) is _CACHED and _cannot_be_imported(thing):
            return cached, (thing.__wrapped__, thing.cache_parameters())
        if type(thing) is not CodeType:
            return super().reducer_override(thing)
        # Version 2 has no back references, which make the same code differ from one dump to the next.
        return code_with_lines, (_PYTHON, marshal.dumps(thing, 2), _lines_of(thing))


class ValuePickler(Pickler):
    """For what steps and subtasks are given and give, as against the script itself."""

    def reducer_override(self, thing: Any) -> Any:
        if not (isinstance(thing, type) and (name := scripts.name_in_script(thing))):
            return super().reducer_override(thing)
        script = scripts.file_of(sys.modules["__main__"])
        return scripts.script_class, (script, name, class_fields.fields_of(thing), _definition(thing))


@functools.lru_cache(256)
def _definition(kind: type) -> bytes:
    Pickler(file := io.BytesIO()).dump(kind)
    return file.getvalue()


def _cannot_be_imported(function: Any) -> bool:
    return function.__module__ == "__main__" or "<" in function.__qualname__


def cached(function: Any, parameters: dict[str, Any]) -> Any:
    """With nothing in its cache. Pickle knows a cached function only by its name."""
    return functools.lru_cache(**parameters)(function)


def _lines_of(code: CodeType) -> dict[int, str]:
    lines = {number: linecache.getline(code.co_filename, number) for *_, number in code.co_lines() if number}
    for inner in code.co_consts:
        lines |= _lines_of(inner) if isinstance(inner, CodeType) else {}
    return lines


def code_with_lines(python: str, data: bytes, lines: dict[int, str]) -> CodeType:
    if python != _PYTHON:  # Another version's bytecode would crash the process.
        raise InputError(
            f"this code was sent from {python}, and {_PYTHON} cannot run it; "
            "use the same version, or put the code in a file and deploy that"
        )
    code: CodeType = marshal.loads(data)
    known = list(linecache.getlines(code.co_filename))
    if any(text and known[number - 1 : number] != [text] for number, text in lines.items()):
        known += ["\n"] * (max(lines) - len(known))
        known = [lines.get(number, text) for number, text in enumerate(known, 1)]
        linecache.cache[code.co_filename] = (0, None, known, code.co_filename)
    return code
