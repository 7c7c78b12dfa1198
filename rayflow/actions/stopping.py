"""The signal that an attempt is to stop."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class StopSignal(threading.Event):
    """An event that can also call back, so that no attempt needs a thread just to wait for it."""

    def __init__(self) -> None:
        super().__init__()
        self._reactions: list[Callable[[], None]] = []
        self._turn = threading.RLock()

    def set(self) -> None:
        super().set()
        threading.Thread(target=self._react, name="rayflow-stop", daemon=True).start()

    @contextmanager
    def calling(self, reaction: Callable[[], None]) -> Iterator[None]:
        """Calls it once, from another thread, if the signal is set during the block and never after it."""
        self._reactions.append(reaction)
        try:
            if self.is_set():
                self.set()
            yield
        finally:
            with self._turn:
                if reaction in self._reactions:
                    self._reactions.remove(reaction)

    def _react(self) -> None:
        with self._turn:
            while self._reactions:
                self._reactions.pop()()
