"""HDFS through the Hadoop installed on this host: libhdfs, and `hadoop fs` for what pyarrow cannot ask."""

import io
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from posixpath import dirname
from typing import Any, BinaryIO, cast

from pyarrow import fs as arrow

from rayflow.files import globs
from rayflow.files.backend import Backend, FileStatus, OpenMode, Permissions
from rayflow.files.errors import UnreachableError
from rayflow.model.secret_detection import inherited_variables

_LONGEST_COMMAND = os.sysconf("SC_ARG_MAX") // 2
_STICKY = 0o1000
_JAVA_ERROR = 255
"""The errno that libhdfs gives for an exception that it has no other for."""


@cache
def connect(scheme: str, authority: str, user: str) -> "HdfsBackend":
    home = os.environ.get("HADOOP_HOME")
    if not (hadoop := shutil.which("hadoop", path=f"{home}/bin" if home else None)):
        raise UnreachableError("there is no Hadoop client (set HADOOP_HOME)")
    # HDFS has no use for a user and password in a URI, and they must not reach a command line.
    root = f"{scheme}://{authority.rpartition('@')[2]}"
    try:
        if "hadoop" not in os.environ.get("CLASSPATH", ""):
            # libhdfs starts a JVM, which finds its jars in no other way.
            os.environ["CLASSPATH"] = _run(hadoop, "classpath", "--glob").strip()
        client = arrow.HadoopFileSystem(root if authority else "default", port=0, user=user)
    except OSError as error:
        raise UnreachableError(f"the Hadoop client {hadoop} cannot be used ({error})") from None
    return HdfsBackend(client, hadoop, root, user)


class HdfsBackend(Backend):
    def __init__(self, client: Any, hadoop: str, root: str, user: str) -> None:
        self.client, self.hadoop, self.root, self.user = client, hadoop, root, user

    def stat(self, path: str) -> FileStatus | None:
        """pyarrow reports every error here as "not found", so a listing has to confirm an absence."""
        for _ in range(2):  # The path may have been made between the two calls.
            if (info := self.client.get_file_info(path)).type != arrow.FileType.NotFound:
                return _to_status(info)
            try:
                self.listdir(path)
            except (FileNotFoundError, NotADirectoryError):
                return None
        raise OSError("the name node lists it, but does not give its status")

    def listdir(self, path: str) -> dict[str, FileStatus]:
        try:
            listed = self.client.get_file_info(arrow.FileSelector(path))
        except OSError as error:
            if error.errno == _JAVA_ERROR:
                raise OSError(
                    "the name node is out of reach or has failed; libhdfs has logged why"
                ) from error
            raise
        return {info.base_name: _to_status(info) for info in listed}

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        if mode == "rb":
            # pyarrow's own file cannot be read by lines.
            return cast(BinaryIO, io.BufferedReader(self.client.open_input_file(path), 2**20))
        self.mkdir(dirname(path))
        return cast(BinaryIO, self.client.open_output_stream(path, compression=None))

    def mkdir(self, path: str) -> None:
        self.client.create_dir(path, recursive=True)

    def delete(self, path: str) -> None:
        status = self.stat(path)
        (self.client.delete_dir if status and status.is_dir else self.client.delete_file)(path)

    def rename(self, source: str, target: str) -> None:
        self.client.move(source, target)

    def renames_atomically(self, source: str, target: str) -> bool:
        return True

    def block_size(self, path: str) -> int:
        return int(self._shell("-stat", "%o", [path])[-1])

    def permissions(self, paths: Sequence[str]) -> list[Permissions]:
        # Hadoop's scripts can print warnings among the lines.
        lines = self._shell("-stat", "access/%a/%u/%g", paths)
        fields = [line.split("/")[1:] for line in lines if line.startswith("access/")]
        return [Permissions(int(mode, 8), owner, group) for mode, owner, group in fields]

    def chmod(self, paths: Sequence[str], mode: int) -> None:
        self._shell("-chmod", f"{mode & (_STICKY | 0o777):03o}", paths)

    def chown(self, paths: Sequence[str], owner: str | None = None, group: str | None = None) -> None:
        for command, name in (("-chgrp", group), ("-chown", owner)):
            if name is not None:
                self._shell(command, name, paths)

    def set_modified(self, path: str, modified: float) -> None:
        raise NotImplementedError("Hadoop's command takes a JVM for each file; name it by webhdfs://")

    def set_replication(self, path: str, copies: int) -> None:
        self._shell("-setrep", str(copies), [path])

    def _shell(self, command: str, value: str, paths: Sequence[str]) -> list[str]:
        """Runs `hadoop fs` as the user that libhdfs acts for, and returns the lines that it printed."""
        lines = []
        for batch in _command_lines([self.root + globs.escape(path) for path in paths]):
            printed = _run(self.hadoop, "fs", command, "--", value, *batch, HADOOP_USER_NAME=self.user)
            lines += printed.splitlines()
        return lines


def _command_lines(words: Sequence[str]) -> Iterator[list[str]]:
    batch, length = list[str](), 0
    for word in words:
        batch.append(word)
        if (length := length + len(os.fsencode(word)) + 9) > _LONGEST_COMMAND:  # Its NUL and its pointer.
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def _run(*argv: str, **variables: str) -> str:
    done = subprocess.run(
        argv,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=inherited_variables() | variables,
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"{argv[0]} exited with {done.returncode}"
        raise PermissionError(cause) if "Permission denied" in cause else OSError(cause)
    return done.stdout


def _to_status(info: Any) -> FileStatus:
    is_dir = info.type == arrow.FileType.Directory
    return FileStatus(is_dir, 0 if is_dir else info.size, (info.mtime_ns or 0) / 1e9)
