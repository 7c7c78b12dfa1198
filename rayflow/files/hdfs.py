"""HDFS through the Hadoop installed on this host: libhdfs, and `hadoop fs` for what pyarrow cannot ask."""

import io
import os
import shutil
import subprocess
from functools import cache
from posixpath import dirname
from typing import Any, BinaryIO, cast

from pyarrow import fs as arrow

from rayflow.files import globs
from rayflow.files.disks import Facts, OpenMode
from rayflow.files.errors import UnreachableError


@cache
def connect(scheme: str, authority: str, user: str) -> "HdfsDisk":
    home = os.environ.get("HADOOP_HOME")
    if not (hadoop := shutil.which("hadoop", path=f"{home}/bin" if home else None)):
        raise UnreachableError("there is no Hadoop client (set HADOOP_HOME)")
    root = f"{scheme}://{authority}"
    try:
        if "hadoop" not in os.environ.get("CLASSPATH", ""):
            # libhdfs starts a JVM, which finds its jars in no other way.
            os.environ["CLASSPATH"] = _run(hadoop, "classpath", "--glob").strip()
        client = arrow.HadoopFileSystem(root if authority else "default", port=0, user=user)
    except OSError as error:
        raise UnreachableError(f"the Hadoop client {hadoop} cannot be used ({error})") from None
    return HdfsDisk(client, hadoop, root)


class HdfsDisk:
    def __init__(self, client: Any, hadoop: str, root: str) -> None:
        self.client, self.hadoop, self.root = client, hadoop, root

    def stat(self, path: str) -> Facts | None:
        info = self.client.get_file_info(path)
        return None if info.type == arrow.FileType.NotFound else _facts(info)

    def listdir(self, path: str) -> dict[str, Facts]:
        return {info.base_name: _facts(info) for info in self.client.get_file_info(arrow.FileSelector(path))}

    def open(self, path: str, mode: OpenMode) -> BinaryIO:
        if mode == "rb":
            # pyarrow's own file cannot be read by lines.
            return cast(BinaryIO, io.BufferedReader(self.client.open_input_file(path), 2**20))
        self.mkdir(dirname(path))
        return cast(BinaryIO, self.client.open_output_stream(path, compression=None))

    def mkdir(self, path: str) -> None:
        self.client.create_dir(path, recursive=True)

    def delete(self, path: str) -> None:
        facts = self.stat(path)
        (self.client.delete_dir if facts and facts.is_dir else self.client.delete_file)(path)

    def rename(self, source: str, target: str) -> None:
        self.client.move(source, target)

    def chmod(self, path: str, mode: int) -> None:
        self._shell("-chmod", f"{mode:03o}", path)

    def chgrp(self, path: str, group: str) -> None:
        self._shell("-chgrp", group, path)

    def set_replication(self, path: str, copies: int) -> None:
        self._shell("-setrep", str(copies), path)

    def _shell(self, command: str, value: str, path: str) -> None:
        _run(self.hadoop, "fs", command, "--", value, self.root + globs.escape(path))


def _run(*argv: str) -> str:
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise OSError(done.stderr.strip().rpartition("\n")[2] or f"{argv[0]} exited with {done.returncode}")
    return done.stdout


def _facts(info: Any) -> Facts:
    is_dir = info.type == arrow.FileType.Directory
    return Facts(is_dir, 0 if is_dir else info.size, (info.mtime_ns or 0) / 1e9)
