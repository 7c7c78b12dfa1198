"""Tells a process that waits for a run of its own that the run has ended, so that it need not poll often.

A notice is a datagram on loopback, since a runner is on its driver's node. It is only a reason to look in the
store, so one that is lost or made up does no harm.
"""

import socket
import threading
from contextlib import suppress

_LOOPBACK = "127.0.0.1"


def send(port: int, run_id: str) -> None:
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as line:
        line.sendto(run_id.encode(), socket.MSG_DONTWAIT, (_LOOPBACK, port))


class EndListener:
    def __init__(self) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.settimeout(None)
        self._socket.bind((_LOOPBACK, 0))
        self.port: int = self._socket.getsockname()[1]
        self._expected: dict[str, threading.Event] = {}
        self._is_closed = False
        threading.Thread(target=self._listen, name="rayflow ends", daemon=True).start()

    def expect(self, run_id: str) -> None:
        self._expected.setdefault(run_id, threading.Event())

    def event_of(self, run_id: str) -> threading.Event | None:
        """It is set at the run's end. None if no notice is expected any more."""
        return self._expected.get(run_id)

    def notice(self, run_id: str) -> None:
        if event := self._expected.pop(run_id, None):
            event.set()

    def close(self) -> None:
        self._is_closed = True
        send(self.port, "")

    def _listen(self) -> None:
        with self._socket:
            while not self._is_closed:
                self.notice(self._socket.recv(256).decode(errors="replace"))
