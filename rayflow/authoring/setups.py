"""A step's `setup`: a value that is made once in each process, and cleaned up when the run ends."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from rayflow.authoring.arguments import awaited


@dataclass(frozen=True, slots=True)
class Setup:
    """Among a call's arguments, it stands for what the function makes."""

    function: Callable[[], Any]
    key: str
    """The same for every copy. It is taken before the function has run, and changed what it holds."""

    @classmethod
    def of(cls, function: Callable[[], Any]) -> "Setup":
        from rayflow.authoring.fingerprints import fingerprint

        named = getattr(function, "func", function)
        return cls(function, f"{getattr(named, '__module__', '')} {fingerprint(function)}")


class Setups:
    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._cleanups: list[Callable[[], object]] = []
        self._lock = threading.RLock()

    def filled(self, kwargs: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._value(each) if type(each) is Setup else each for name, each in kwargs.items()}

    def add_cleanup(self, cleanup: Callable[[], object]) -> None:
        self._cleanups.append(cleanup)

    def take_cleanups(self) -> list[Callable[[], object]]:
        """Those since the last call, which the caller must now see to."""
        taken, self._cleanups = self._cleanups, []
        return taken

    def close(self) -> None:
        with ExitStack() as stack:
            for cleanup in self.take_cleanups():
                stack.callback(cleanup)

    def _value(self, setup: Setup) -> Any:
        with self._lock:
            if (key := setup.key) not in self._values:
                self._values[key] = self._entered(setup.function())
            return self._values[key]

    def _entered(self, made: Any) -> Any:
        if inspect.iscoroutine(made) or _is_async_only(made):
            stack = AsyncExitStack()
            value = awaited(_entered_async(made, stack))
            self._cleanups.append(lambda: awaited(stack.aclose()))
            return value
        if not hasattr(type(made := _as_manager(made)), "__enter__"):
            return made
        value = made.__enter__()
        self._cleanups.append(lambda: made.__exit__(None, None, None))
        return value


def _is_async_only(made: Any) -> bool:
    kind = type(made)
    return inspect.isasyncgen(made) or (hasattr(kind, "__aenter__") and not hasattr(kind, "__enter__"))


def _as_manager(made: Any) -> Any:
    if inspect.isasyncgen(made):
        return asynccontextmanager(lambda: made)()
    return contextmanager(lambda: made)() if inspect.isgenerator(made) else made


async def _entered_async(made: Any, stack: AsyncExitStack) -> Any:
    made = _as_manager(await made if inspect.iscoroutine(made) else made)
    if hasattr(type(made), "__aenter__"):
        return await stack.enter_async_context(made)
    return stack.enter_context(made) if hasattr(type(made), "__enter__") else made


async def call_async(function: Callable[..., Any], args: Any, kwargs: Mapping[str, Any]) -> Any:
    """For an async step that is awaited as a plain function, on its caller's own event loop."""
    async with AsyncExitStack() as stack:
        made = {
            name: await _entered_async(each.function(), stack)
            for name, each in kwargs.items()
            if type(each) is Setup
        }
        return await function(*args, **{**kwargs, **made})


in_use: ContextVar[Setups | None] = ContextVar("rayflow_setups", default=None)
"""A worker's, or those of the outermost direct call."""


@contextmanager
def scope() -> Iterator[Setups]:
    if outer := in_use.get():
        yield outer
        return
    token = in_use.set(own := Setups())
    try:
        with closing(own):
            yield own
    finally:
        in_use.reset(token)
