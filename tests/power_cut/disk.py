"""What a disk is sure to hold, going by the syncs of the processes that write to it.

A file has the bytes of its last sync, or none. A folder has the names of its own last sync.
"""

import os
import shutil
import socket
import socketserver
import stat
import struct
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Cut:
    """The disk at one moment. Files and folders go by their inodes."""

    top: int
    contents: dict
    synced_names: dict
    all_names: dict
    acknowledged: tuple
    keeps_names: bool = False
    """As a journalling filesystem may: every name is there, and only files' bytes are lost."""

    def restore(self, root):
        shutil.rmtree(root)
        self._write(root, self.top, stat.S_IFDIR | 0o700)

    def _write(self, path, inode, mode):
        if stat.S_ISDIR(mode):
            path.mkdir()
            names = self.all_names if self.keeps_names else self.synced_names
            for name, child in names.get(inode, {}).items():
                self._write(path / name, *child)
        else:
            path.write_bytes(self.contents.get(inode, b""))
        path.chmod(stat.S_IMODE(mode))


class Disk:
    """Has two cuts for each commit of a SQLite database under `root`, and for each acknowledgement."""

    def __init__(self, root):
        self.root, self.cuts = root, []
        self._contents, self._names, self._acknowledged = {}, {}, ()
        self._held = {}
        """A descriptor for each inode, so that its number goes to no other file."""
        self._lock = threading.Lock()

    def acknowledge(self, promise):
        with self._lock:
            self._acknowledged += (promise,)
            self._cut()

    @contextmanager
    def recording(self):
        """Yields the environment for the processes that write."""
        disk = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                pid, *_ = struct.unpack(
                    "3i", self.request.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
                )
                with suppress(FileNotFoundError, ConnectionError, struct.error):  # Its process has ended.
                    disk._note_sync(Path(f"/proc/{pid}/fd/{struct.unpack('i', self.request.recv(4))[0]}"))

        with tempfile.TemporaryDirectory() as folder:
            library, address = f"{folder}/report_syncs.so", f"{folder}/socket"
            source = Path(__file__).with_name("report_syncs.c")
            subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
            with socketserver.UnixStreamServer(address, Handler) as server:
                server.socket.listen(128)
                threading.Thread(target=server.serve_forever).start()
                try:
                    yield {"LD_PRELOAD": library, "SYNC_RECORDER": address}
                finally:
                    server.shutdown()
                    for descriptor in self._held.values():
                        os.close(descriptor)

    def _note_sync(self, descriptor):
        if not (path := descriptor.readlink()).is_relative_to(self.root):
            return
        with self._lock:
            inode, mode = self._hold(descriptor)
            if stat.S_ISDIR(mode):
                self._names[inode] = self._list(descriptor)
            else:
                self._contents[inode] = descriptor.read_bytes()
            if path.name.endswith(".db-wal"):
                self._cut()

    def _hold(self, path):
        found = os.fstat(descriptor := os.open(path, os.O_PATH))
        if self._held.setdefault(found.st_ino, descriptor) != descriptor:
            os.close(descriptor)
        return found.st_ino, found.st_mode

    def _list(self, folder):
        names = {}
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                names[path.name] = self._hold(path)
        return names

    def _all_names(self, inode):
        found = {inode: self._list(Path(f"/proc/self/fd/{self._held[inode]}"))}
        for child, mode in found[inode].values():
            if stat.S_ISDIR(mode):
                found |= self._all_names(child)
        return found

    def _cut(self):
        top, _ = self._hold(self.root)
        cut = Cut(top, dict(self._contents), dict(self._names), self._all_names(top), self._acknowledged)
        self.cuts += [cut, replace(cut, keeps_names=True)]
