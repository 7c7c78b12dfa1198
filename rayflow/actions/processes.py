"""A child process that leaves nothing behind. See `process_guard.py` for how."""

import marshal
import os
import selectors
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Self

from rayflow.actions.guards import Guard
from rayflow.model.run import MARK_VARIABLE
from rayflow.model.secret_detection import inherited_variables

Stream = int | IO[bytes] | None


def child_environment(extra: Mapping[str, str]) -> dict[str, str]:
    """The worker's environment without rayflow's secrets, plus `extra`, which cannot change the mark."""
    inherited = inherited_variables()
    return inherited | {
        name: value for name, value in extra.items() if name != MARK_VARIABLE or name not in inherited
    }


class GuardedProcess:
    """Like `subprocess.Popen`, for the command and all of its descendants together.

    They are ended when the command ends, when the `with` block is left, and when this process dies.
    `env` adds to the inherited environment. A command that cannot be started raises OSError.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream = None,
        stderr: Stream = None,
        grace: float = 5.0,
    ) -> None:
        environment = child_environment(env or {})
        if "\0" in "".join((*argv, *environment, *environment.values())):
            raise OSError("an argument or variable holds a NUL character")
        command = marshal.dumps((list(argv), environment, str(Path(cwd or "").absolute()), float(grace)))
        self.pid = 0
        self.returncode: int | None = None
        with ExitStack() as ours, ExitStack() as theirs:
            self._socket, line = socket.socketpair()
            ours.enter_context(self._socket).settimeout(None)
            theirs.enter_context(line).settimeout(None)
            ends = [_ends(*each, ours, theirs) for each in enumerate((stdin, stdout, stderr))]
            self.stdin, self.stdout, self.stderr = (own for own, _ in ends)
            self._guard: Guard | None = Guard.given([line.fileno(), *(given for _, given in ends)])
            ours.pop_all()
        try:
            self._socket.sendall(command)
            match self._reply().split():
                case [b"started", pid]:
                    self.pid = int(pid)
                case [b"failed", number]:
                    raise OSError(int(number), os.strerror(int(number)), argv[0])
                case _:
                    raise OSError(f"the process that watches over {argv[0]} did not start")
        except BaseException:
            self.close()
            raise

    def _reply(self) -> bytes:
        """The guard's next line. It reads no further, so that a later one still shows on the socket."""
        line, end, _ = self._socket.recv(64, socket.MSG_PEEK).partition(b"\n")
        return self._socket.recv(len(line + end)) if line else b""

    def fileno(self) -> int:
        """Becomes readable once everything has ended."""
        return self._socket.fileno()

    def poll(self, timeout: float | None = 0) -> int | None:
        """The exit status, negative for a signal, or None if something still runs after `timeout`."""
        if self.returncode is None:
            with selectors.DefaultSelector() as selector:
                selector.register(self._socket, selectors.EVENT_READ)
                if selector.select(timeout):
                    self.wait()
        return self.returncode

    def wait(self) -> int:
        while self.returncode is None:
            try:
                line = self._reply()
            except ConnectionError:
                line = b""
            if line.startswith(b"ended"):
                self.returncode = int(line.split()[1])
            elif not line:  # Somebody killed the guard itself.
                if self.pid:
                    with suppress(OSError):
                        os.killpg(self.pid, signal.SIGKILL)
                self.returncode = -signal.SIGKILL
        return self.returncode

    def terminate(self) -> None:
        """SIGTERM to all, and SIGKILL after the grace period. It returns at once, on any thread."""
        with suppress(OSError):
            self._socket.send(b".")

    def kill(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """Kills what is left, and returns when it is gone."""
        self.kill()
        self.wait()
        if guard := self._guard:
            self._guard = None
            guard.release()
        for stream in (self.stdin, self.stdout, self.stderr, self._socket):
            if stream:
                with suppress(BrokenPipeError):
                    stream.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _ends(number: int, stream: Stream, ours: ExitStack, theirs: ExitStack) -> tuple[IO[bytes] | None, int]:
    """For a standard stream: this process's end, if it is a pipe, and the command's descriptor."""
    if stream == subprocess.DEVNULL:
        theirs.callback(os.close, nothing := os.open(os.devnull, os.O_RDWR))
        return None, nothing
    if stream == subprocess.PIPE:
        reader, writer = os.pipe()
        theirs.callback(os.close, given := writer if number else reader)
        own: IO[bytes] = os.fdopen(reader, "rb") if number else os.fdopen(writer, "wb")
        return ours.enter_context(own), given
    return None, number if stream is None else stream if isinstance(stream, int) else stream.fileno()
