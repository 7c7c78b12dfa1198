"""Tells a call which files its Python code opens. Native code and other processes are not seen."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum, auto
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from rayflow.authoring.needed_files import is_installed


class Use(Enum):
    READ = auto()
    LIST = auto()
    WRITE = auto()
    APPEND = auto()


Listener = Callable[[str, Use], None]
"""Takes an absolute path, before anything is done there."""

within: dict[CodeType, Listener] = {}
"""While any call listens, each of these also hears of what is opened inside its function."""

_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "os.rename", "tempfile.mkdtemp", "sqlite3.connect"})
_READERS_OF_CODE = frozenset(
    {
        *("importlib._bootstrap", "_frozen_importlib", "importlib.metadata"),
        *("inspect", "traceback", "warnings"),
    }
)
_all: list[Listener] = []
_own: ContextVar[tuple[Listener, ...]] = ContextVar("rayflow_file_listeners", default=())
"""Those of this thread or coroutine. A thread that has none may be working for any call."""


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _hook_once()
    _all.append(listener)
    token = _own.set((*_own.get(), listener))
    try:
        yield
    finally:
        _own.reset(token)
        _all.remove(listener)


def places_of(path: str) -> Iterator[str]:
    """The path, and each folder above it."""
    while path:
        yield path
        path = path.rpartition("/")[0]


@cache
def _hook_once() -> None:
    """A hook stays for good, which does no harm in a worker that ends with its run."""
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and _all and (listeners := _listeners_for(sys._getframe().f_back)):
        with suppress(TypeError, ValueError, OSError):  # A descriptor, or what its own call will refuse.
            for given, use in _uses(event, arguments):
                path = os.path.abspath(os.fsdecode(given))  # noqa: PTH100
                for listener in listeners:
                    listener(path, use)


def _uses(event: str, arguments: tuple[Any, ...]) -> Iterator[tuple[Any, Use]]:
    match event:
        case "open":
            use = _use_of(flags=arguments[2])
            if use is Use.READ or not os.path.isdir(arguments[0]):  # noqa: PTH112 - As for a temporary file.
                yield arguments[0], use
        case "os.rename":
            yield arguments[1], Use.WRITE
        case "tempfile.mkdtemp":
            yield arguments[0], Use.WRITE
        case "sqlite3.connect":
            file = os.fsdecode(arguments[0]).removeprefix("file:").partition("?")[0]
            yield from ((file + suffix, Use.READ) for suffix in ("", "-wal") if file)
        case _:
            yield "." if arguments[0] is None else arguments[0], Use.LIST


def _use_of(flags: int) -> Use:
    if flags & (os.O_TRUNC | os.O_EXCL):
        return Use.WRITE
    if flags & os.O_ACCMODE != os.O_WRONLY:
        return Use.READ
    return Use.APPEND if flags & os.O_APPEND else Use.WRITE


def _listeners_for(frame: FrameType | None) -> set[Listener]:
    """There are none for what rayflow or Ray opens for itself, nor for code that is being imported."""
    listeners, opener = {each for each in _own.get() if each in _all} or set(_all), None
    while frame:
        name = str(frame.f_globals.get("__name__"))
        opener = opener or _package_of(name, frame.f_globals.get("__file__"))
        if name in _READERS_OF_CODE or opener in ("rayflow", "ray"):
            return set()
        if within and (listener := within.get(frame.f_code)):
            listeners.add(listener)
        frame = frame.f_back
    return listeners


@cache
def _package_of(module: str, file: str | None) -> str | None:
    """None for the standard library, which opens a file on behalf of its caller."""
    package = module.partition(".")[0]
    return None if package in sys.stdlib_module_names and (not file or is_installed(Path(file))) else package
