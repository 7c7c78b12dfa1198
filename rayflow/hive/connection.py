"""A connection to the engine, which is started if need be. `jvm/Connection.java` is the other end."""

import fcntl
import json
import os
import re
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from rayflow.files.filesystem import Files
from rayflow.files.mounts import mount_table
from rayflow.files.uris import Uri
from rayflow.hive import launch
from rayflow.model.errors import RayflowError
from rayflow.model.site import Site

_LOCK = "engine.lock"
_USUAL_WAREHOUSE = "/user/hive/warehouse"
_LONGEST_SOCKET_PATH = 100


class HiveError(RayflowError):
    """A statement failed, or could not be run."""


class OnlyHiveError(HiveError):
    """A statement is right, but needs Hive itself."""


class Connection:
    """One session. Closing it, or the death of this process, stops its query."""

    def __init__(
        self,
        site: Site,
        files: Files,
        *,
        marker: str = "",
        say: Callable[[str], None] = lambda _: None,
        stop: threading.Event | None = None,
    ) -> None:
        """`marker` is on the command lines of the session's TRANSFORM scripts."""
        if files.is_other_host and not site.hive.metastore:
            raise HiveError(
                f"{socket.gethostname()} cannot reach the tables in another host's home folder; "
                "on a cluster, set site.hive.metastore to a postgresql:// or thrift:// URL"
            )
        self._site, self._say, self._stop = site, say, stop or threading.Event()
        assert site.hive.folder, "only the settings make a whole Site"
        self._folder = Path(site.hive.folder)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.chmod(0o700)  # Whoever can connect can run code.
        self.options = _options(site, files)
        hello = {"version": launch.version(site), "mounts": _mounts(files), "options": self.options}
        self._open(hello | {"marker": marker})

    def _open(self, hello: dict[str, Any]) -> None:
        has_started = has_told = False
        while True:
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.settimeout(None)
            self._replies = self._socket.makefile("rb")
            with suppress(FileNotFoundError, ConnectionError):
                _connect(self._socket, self._folder)
                has_started = False  # It did start, and may yet give way to one with other settings.
                self._send(hello)
                if self._replies.readline():
                    return
                if not has_told:
                    self._say("waiting for an earlier Spark to finish its work and end")
                has_told = True
            self.close()
            has_started |= self._start_if_absent(has_started)
            if self._stop.wait(0.05):
                raise HiveError("the script was stopped")

    def _start_if_absent(self, has_started: bool) -> bool:
        with (self._folder / _LOCK).open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            if has_started:
                lines = (log := self._folder / launch.LOG).read_text(errors="replace").splitlines()
                cause = next((line for line in reversed(lines) if re.search("Exception|Error", line)), "")
                raise HiveError(f"Spark did not start: {cause or 'it was ended'}; see {log}")
            self._say("starting Spark, which then stays up for later scripts")
            launch.start(self._site, self._folder, lock.fileno())
        return True

    def _send(self, request: dict[str, Any]) -> None:
        self._socket.sendall(json.dumps(request).encode() + b"\n")

    def ask(self, **request: Any) -> Iterator[tuple[str, Any]]:
        """Yields `columns` and each `row`, if there are any, and then `done`."""
        with suppress(ConnectionError):
            self._send(request)
            for line in self._replies:
                [(kind, value)] = json.loads(line).items()
                if kind == "error":
                    raise HiveError(value)
                if kind == "waiting":
                    self._say(f"waiting for {value}")
                    continue
                yield kind, value
                if kind == "done":
                    return
        raise HiveError(
            "Spark ended under it. If it ran out of memory, raise spark.driver.memory in site.hive.spark"
        )

    def do(self, **request: Any) -> Any:
        return dict(self.ask(**request))["done"]

    def cancel(self) -> None:
        """For another thread. `ask` raises once the query has stopped."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _connect(client: socket.socket, folder: Path) -> None:
    if len(os.fsencode(folder / launch.SOCKET)) <= _LONGEST_SOCKET_PATH:
        return client.connect(str(folder / launch.SOCKET))
    if not Path("/proc/self/fd").is_dir():
        raise HiveError(f"{folder} is too long a path for a socket; set site.hive.folder to a shorter one")
    opened = os.open(folder, os.O_RDONLY)
    try:
        client.connect(f"/proc/self/fd/{opened}/{launch.SOCKET}")
    finally:
        os.close(opened)


def location(files: Files, path: str) -> str:
    """A path as the metastore keeps it. Hadoop needs a host even where the mounts take any."""
    uri = Uri.parse(files.resolve(path))
    if uri.scheme == "file":  # The engine's own files are there too, so it follows no mount of the disk.
        return files.translate(path)
    return str(replace(uri, authority="localhost") if uri.scheme == "hdfs" and not uri.authority else uri)


def _options(site: Site, files: Files) -> dict[str, str]:
    if site.hive.warehouse or files.is_mounted(_USUAL_WAREHOUSE):
        warehouse = location(files, site.hive.warehouse or _USUAL_WAREHOUSE)
    else:
        warehouse = f"file://{site.hive.folder}/warehouse"
    options = {"spark.sql.warehouse.dir": warehouse}
    stores = {"hdfs", *(mount.source.store for mount in mount_table(files.mounts))} - {"file"}
    for scheme in stores | ({"s3a", "s3n"} if "s3" in stores else set()):
        options[f"fs.{scheme}.impl"] = "rayflow.hive.MountedFileSystem"
        # Hadoop's cache would hand this to a run that has no such mount, or the other way round.
        options[f"fs.{scheme}.impl.disable.cache"] = str(scheme != "hdfs").lower()
    return options


def _mounts(files: Files) -> list[dict[str, str]]:
    table = mount_table(files.mounts)
    for mount in table:
        mount.check_folder()
        files.translate(str(mount.source))  # It refuses a folder that only another host has.
    return [
        {
            "store": mount.source.store,
            "host": mount.source.host,
            "path": mount.source.path.rstrip("/"),
            "target": re.sub(r"^s3n?://", "s3a://", str(mount.target)),
        }
        for mount in table
    ]
