"""Calls to a runner from workers on its own node, over a Unix socket.

An actor call costs as much as a task, and every action makes two. This way they cost a tenth of that.
"""

import asyncio
import pickle
import select
import socket
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

_SIZE = struct.Struct("!Q")


def _framed(value: Any) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return _SIZE.pack(len(data)) + data


async def serve(path: Path, handle: Callable[[Any], Awaitable[Any]]) -> asyncio.Server:
    async def serve_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                (size,) = _SIZE.unpack(await reader.readexactly(_SIZE.size))
                request = pickle.loads(await reader.readexactly(size))
                try:
                    writer.write(_framed((await handle(request), None)))
                except Exception as error:
                    writer.write(_framed((None, error)))
        writer.close()

    path.parent.mkdir(mode=0o700)  # Whoever can connect can run code.
    return await asyncio.start_unix_server(serve_connection, path, limit=2**22)


class LocalRpcClient:
    """Safe for any number of threads: each call borrows a connection."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._idle: list[socket.socket] = []

    def send(self, request: Any) -> "PendingAnswer":
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = socket.socket(socket.AF_UNIX)
            connection.settimeout(None)
            connection.connect(self._path)
        connection.sendall(_framed(request))
        return PendingAnswer(connection, self._idle.append)


class PendingAnswer:
    def __init__(self, connection: socket.socket, give_back: Callable[[socket.socket], None]) -> None:
        self._connection, self._give_back = connection, give_back

    def result(self, timeout: float | None = None) -> Any:
        """As that of a future, but it can be called again only after a `TimeoutError`."""
        if timeout is not None:
            (poll := select.poll()).register(self._connection, select.POLLIN)
            if not poll.poll(timeout * 1000):
                raise TimeoutError
        (size,) = _SIZE.unpack(_receive(self._connection, _SIZE.size))
        value, error = pickle.loads(_receive(self._connection, size))
        self._give_back(self._connection)
        if error:
            raise error
        return value


def _receive(connection: socket.socket, size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (piece := connection.recv(size - len(data))):
            raise ConnectionError("the runner is gone")
        data += piece
    return data
