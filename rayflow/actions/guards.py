"""A worker's guard processes. Starting one costs more than most commands do, so an idle one is used again."""

import os
import socket
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_SCRIPT = str(Path(__file__).with_name("process_guard.py"))
_NEEDED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")
"""What Python needs to start, and to encode arguments. A guard outlasts an attempt, so it gets no more."""

_Variables = tuple[tuple[str, str], ...]

_idle: defaultdict[_Variables, list["Guard"]] = defaultdict(list)
os.register_at_fork(after_in_child=_idle.clear)


class Guard:
    """It watches one command at a time, and exits when this process does."""

    def __init__(self, variables: _Variables) -> None:
        self._variables = variables
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(None)
        with theirs:
            theirs.settimeout(None)
            subprocess.run(
                [sys.executable, "-I", "-S", _SCRIPT, str(theirs.fileno())],
                cwd="/",
                env=dict(variables),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    @classmethod
    def given(cls, descriptors: Sequence[int]) -> "Guard":
        """A guard that has taken a command's socket and streams, and waits to be told the command."""
        variables = tuple((name, os.environ[name]) for name in _NEEDED if name in os.environ)
        with suppress(IndexError):  # None is idle. Threads share the list, so it is not asked first.
            while True:
                if (guard := _idle[variables].pop())._takes(descriptors):
                    return guard
        if (guard := cls(variables))._takes(descriptors):
            return guard
        raise OSError("the process that watches over programs did not start")

    def _takes(self, descriptors: Sequence[int]) -> bool:
        """False if it has exited."""
        with suppress(ConnectionError):
            socket.send_fds(self._socket, [b"."], descriptors)
            if self._socket.recv(1):
                return True
        self._socket.close()
        return False

    def release(self) -> None:
        """Call it once the command has ended."""
        _idle[self._variables].append(self)
