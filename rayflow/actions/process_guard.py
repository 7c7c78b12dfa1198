"""Runs a worker's commands one after another, and sees to it that none of their descendants is left.

This is a script, run with `python -I -S`, so it imports only the standard library. Its one argument is a
socket to the worker. For each command, the worker sends over it a new socket and the command's three
streams, and the guard answers with a byte. Then, on the command's socket:

    worker to guard   the command, marshalled; later any byte, to stop it gently; closing, to kill it at once
    guard to worker   "started PID" or "failed ERRNO"; then "ended STATUS", when every descendant is gone

The sockets close however the worker dies. On Linux the guard is a subreaper, so a daemon that leaves its
parent and its session is still the guard's descendant. Elsewhere a process group is the best there is.
"""

import errno
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
_LINUX = sys.platform == "linux"
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_LINGER = 0.5
"""Seconds for leftovers to end by themselves, as the `tee` of `exec > >(tee log)` does."""


class _Watch:
    """The guard's work for one command."""

    def __init__(self, worker: int, signals: int, grace: float) -> None:
        self.worker, self.signals, self.grace = worker, signals, grace
        self.command = 0
        self.status: int | None = None
        self.asked_to_stop = False
        self.abandoned = False

    def run(self, argv: list[str], env: dict[str, str], cwd: str, streams: list[int]) -> None:
        try:
            process = _start(argv, env, cwd, streams)
        except (OSError, ValueError) as error:
            return self._send(f"failed {getattr(error, 'errno', None) or errno.EINVAL}\nended 127")
        finally:
            for stream in streams:  # The command's pipes must close when its own processes do.
                os.close(stream)
        self.command = process.pid
        self._send(f"started {self.command}")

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
        process.returncode = -signal.SIGKILL if self.status is None else self.status  # It is reaped here.
        return self._send(f"ended {process.returncode}")

    def _wait(self, timeout: float | None) -> None:
        ready, _, _ = select.select([self.signals, self.worker], [], [], timeout)
        if self.signals in ready and _is_told_to_stop(self.signals):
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


def _start(argv: list[str], env: dict[str, str], cwd: str, streams: list[int]) -> subprocess.Popen[bytes]:
    stdin, stdout, stderr = streams

    def start(words: list[str], program: str | None = None) -> subprocess.Popen[bytes]:
        # A group of its own keeps a script's `kill 0` away from the guard.
        return subprocess.Popen(
            words,
            executable=program,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd=cwd,
            env=env,
            process_group=0,
        )

    try:
        return start(argv)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    # A script with no #! line, which Java and the shells also hand to sh.
    return start(["sh", *argv], "/bin/sh")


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


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _catch_signals() -> int:
    """Returns a pipe that has the number of each signal that arrives."""
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # If it were ignored, every command would inherit that.
    for number in (signal.SIGCHLD, *_STOP_SIGNALS):
        signal.signal(number, lambda *_: None)
    return signals


def _is_told_to_stop(signals: int) -> bool:
    return bool(set(os.read(signals, 4096)) - {signal.SIGCHLD})


def _serve(worker: socket.socket, signals: int) -> None:
    # A process that had to be spared would pass for a descendant of the next command.
    while not _has_children():
        if signals in select.select([signals, worker.fileno()], [], [])[0]:
            if _is_told_to_stop(signals):
                return
            continue
        if not (received := socket.recv_fds(worker, 1, 4)[1]):
            return
        worker.send(b".")
        with open(received[0], "rb") as orders:  # noqa: PTH123
            argv, env, cwd, grace = marshal.load(orders)
            if select.select([orders], [], [], 0)[0]:
                return  # The worker has given up or died meanwhile, and a retry may be on its way.
            _Watch(orders.fileno(), signals, grace).run(argv, env, cwd, received[1:])


def main(worker: int) -> None:
    # Ray kills a dead worker's children and its process group, so the guard stops being either.
    if os.fork():
        os._exit(0)
    os.setsid()
    if _LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _serve(socket.socket(fileno=worker), _catch_signals())
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
