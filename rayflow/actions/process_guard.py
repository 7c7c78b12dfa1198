"""Runs one command, and sees to it that none of its descendants is left.

This is a script, run with `python -I -S`, so it imports only the standard library. Its one argument is a
socket to the worker:

    worker to guard   the command, marshalled; later any byte, to stop it gently; closing, to kill it at once
    guard to worker   "started PID" or "failed ERRNO"; then "ended STATUS", when every descendant is gone

The socket closes however the worker dies. On Linux the guard is a subreaper, so a daemon that leaves its
parent and its session is still the guard's descendant. Elsewhere a process group is the best there is.
"""

import errno
import marshal
import os
import select
import signal
import sys
import time
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
_LINUX = sys.platform == "linux"
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_LINGER = 0.5
"""Seconds for leftovers to end by themselves, as the `tee` of `exec > >(tee log)` does."""


class _Guard:
    def __init__(self, worker: int, grace: float) -> None:
        self.worker = worker
        self.grace = grace
        self.command = 0
        self.status: int | None = None
        self.asked_to_stop = False
        self.abandoned = False
        self.signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        for number in (signal.SIGCHLD, *_STOP_SIGNALS):
            signal.signal(number, lambda *_: None)

    def run(self, argv: list[str], env: dict[str, str]) -> None:
        failure = self._start(argv, env)
        # The command's pipes must close when its own processes do.
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nothing, stream)
        self._send(f"failed {failure}" if failure else f"started {self.command}")

        while self._any_left() and self.status is None and not self.asked_to_stop:
            self._wait(None)
        if not self.asked_to_stop:
            self._wait_for_all(_LINGER)
        if self._any_left() and not self.abandoned:
            self._signal_all(signal.SIGTERM)
            self._signal_all(signal.SIGCONT)
            self._wait_for_all(self.grace)
        # A process can fork between the listing and the signal, so this repeats until none is found.
        while self._any_left() and self._signal_all(signal.SIGKILL):
            select.select([], [], [], 0.005)
        self._any_left()
        self._send(f"ended {-signal.SIGKILL if self.status is None else self.status}")

    def _start(self, argv: list[str], env: dict[str, str]) -> int:
        """Returns the errno of a command that could not be started."""
        reader, writer = os.pipe()
        self.command = os.fork()
        if self.command == 0:
            try:
                _exec(argv, env)
            except OSError as error:
                os.write(writer, str(error.errno).encode())
            finally:
                os._exit(127)
        os.close(writer)
        return int(os.read(reader, 16) or 0)

    def _wait(self, timeout: float | None) -> None:
        ready, _, _ = select.select([self.signals, self.worker], [], [], timeout)
        if self.signals in ready and set(os.read(self.signals, 4096)) - {signal.SIGCHLD}:
            self.asked_to_stop = True
        if self.worker in ready:
            self.asked_to_stop = self.abandoned = True
            with suppress(OSError):
                self.abandoned = not os.read(self.worker, 4096)

    def _wait_for_all(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._any_left() and not self.abandoned and (left := deadline - time.monotonic()) > 0:
            self._wait(min(left, 0.05))

    def _any_left(self) -> bool:
        """Whether any descendant still runs. It reaps those that have ended."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.command:
                    self.status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return not _LINUX and self._signal_all(0)
        return self.status is None or not _LINUX or bool(_descendants())

    def _signal_all(self, number: int) -> bool:
        """Whether the signal reached any descendant. It cannot reach another user's, as after sudo."""
        reached = False
        for target in _descendants() if _LINUX else [-self.command]:
            try:
                os.kill(target, number)
                reached = True
            except ProcessLookupError:
                reached |= _LINUX  # It may have left a child since the listing.
            except PermissionError:
                pass
        return reached

    def _send(self, line: str) -> None:
        with suppress(OSError):
            os.write(self.worker, f"{line}\n".encode())


def _exec(argv: list[str], env: dict[str, str]) -> None:
    # A group of its own keeps a script's `kill 0` away from the guard.
    os.setpgid(0, 0)
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT, *_STOP_SIGNALS):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    # A script with no #! line, which Java and the shells also hand to sh.
    os.execve("/bin/sh", ["sh", *argv], env)


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 (pathlib is slow to import)
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
            parent = int(stat.read().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(name))
    found = [pid for pid in children.pop(os.getpid(), []) if not _is_shared(pid)]
    for pid in found:
        found += children.pop(pid, [])
    return found


def _is_shared(pid: int) -> bool:
    """Whether other actions rely on it, as they do on the Hive engine that a script has started."""
    with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as environ:  # noqa: PTH123
        return b"RAYFLOW_SHARED=1" in environ.read().split(b"\0")
    return False


def main(worker: int) -> None:
    # Ray kills a dead worker's children and its process group, so the guard stops being either.
    if os.fork():
        os._exit(0)
    os.setsid()
    os.set_inheritable(worker, False)
    if _LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with open(worker, "rb", closefd=False) as orders:
        argv, env, grace = marshal.load(orders)
    _Guard(worker, grace).run(argv, env)
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
