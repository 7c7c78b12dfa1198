"""Code snapshots: zip archives in storage, named by the hash of what is in them."""

import fcntl
import hashlib
import os
import shutil
import stat
import tempfile
import time
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from io import BufferedRandom, BufferedReader, BytesIO
from pathlib import Path
from typing import IO

from rayflow.files.code_files import IGNORE_FILE
from rayflow.model.errors import DamagedError, InputError
from rayflow.store.storage import DirectStorage, Storage

Contents = Mapping[str, Path | bytes]
"""The files to pack, by their paths in the archive."""

_MARKS = "marks"
_FRESH_SECONDS = 3600
_DELETION_SECONDS = 15


def save(storage: Storage, contents: Contents) -> str:
    """Returns the snapshot's name. The same contents always give the same name, and are stored once.

    A stored copy that is damaged is written again. One that holds a secret is encrypted.
    """
    with tempfile.TemporaryFile() as buffer:
        pack(contents, buffer)
        return save_packed(storage, buffer)


def name_of(archive: BufferedRandom | BufferedReader | BytesIO) -> str:
    return hashlib.file_digest(archive, "sha256").hexdigest()[:32]


def save_packed(storage: Storage, file: BufferedRandom | BufferedReader) -> str:
    """Like `save`, for an archive that `pack` has written."""
    snapshot = name_of(file)
    if not (keep(storage, snapshot) and _is_intact(storage, snapshot)):
        target = storage.encrypting() if _holds_secret(file) else storage
        file.seek(0)
        target.upload(key_of(snapshot), file)
    return snapshot


def keep(storage: Storage, snapshot: str) -> bool:
    """Whether the snapshot is stored. If so, no purge deletes it in the next hour.

    This writes its mark and then reads the purge's, and `delete_if_unused` does the reverse. So one of the
    two always sees the other's, with no lock, which an object store does not have.
    """
    storage.upload_raw(f"{_MARKS}/{snapshot}.used", BytesIO())
    deadline = time.monotonic() + 2 * _DELETION_SECONDS
    while storage.exists(mark := f"{_MARKS}/{snapshot}.deleting"):
        if time.monotonic() > deadline:  # That purge has died, or has given up.
            storage.delete(mark)
        time.sleep(0.05)
    return storage.exists(key_of(snapshot))


def not_used_lately(storage: DirectStorage) -> set[str]:
    """The snapshots that were not written or kept in the last hour. One is stored before any row names it."""
    limit, marks = time.time() - _FRESH_SECONDS, storage.listing(_MARKS)
    stored = {name[:-4]: at for name, at in storage.listing("code").items() if name.endswith(".zip")}
    return {name for name, at in stored.items() if max(at, marks.get(f"{name}.used", 0)) < limit}


def delete_if_unused(storage: DirectStorage, snapshot: str) -> bool:
    """Deletes a snapshot that no row names, unless it has been kept since `not_used_lately` gave it."""
    began, used = time.monotonic(), f"{_MARKS}/{snapshot}.used"
    storage.upload_raw(mark := f"{_MARKS}/{snapshot}.deleting", BytesIO())
    try:
        is_unused = storage.written_at(used) < time.time() - _FRESH_SECONDS
        if is_unused := is_unused and time.monotonic() - began < _DELETION_SECONDS:
            storage.delete(key_of(snapshot))
    finally:
        storage.delete(mark)
    return is_unused


def drop_old_marks(storage: DirectStorage) -> None:
    for name, at in storage.listing(_MARKS).items():
        if at < time.time() - 2 * _FRESH_SECONDS and not storage.exists(key_of(name.partition(".")[0])):
            storage.delete(f"{_MARKS}/{name}")


def encrypt_if_secret(storage: Storage, snapshot: str, is_known_secret: bool) -> None:
    """Encrypts a snapshot that is stored in the clear, if it holds a secret."""
    with tempfile.TemporaryFile() as buffer:
        is_clear = not storage.is_encrypted(key := key_of(snapshot)) and _is_intact(storage, snapshot, buffer)
        if is_clear and (is_known_secret or _holds_secret(buffer)):
            storage.encrypt(key)


def _holds_secret(file: IO[bytes]) -> bool:
    from rayflow.store.secret_scan import MARK, MOST_READ, SUFFIXES, holds_secret

    with zipfile.ZipFile(file) as archive:
        named = (each for each in archive.infolist() if each.filename.endswith((*SUFFIXES, MARK)))
        return holds_secret([each.filename for each in named if each.file_size <= MOST_READ], archive.read)


@lru_cache(1)
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="rayflow-code-", ignore_cleanup_errors=True)
    fcntl.flock(os.open(folder.name, os.O_RDONLY), fcntl.LOCK_SH)  # Systemd then leaves its old files alone.
    return folder


def process_cache() -> Path:
    """Where this process unpacks snapshots. They are in the clear there, so it is deleted at exit."""
    return Path(_temporary_folder().name, "code")


def pack(contents: Contents, file: IO[bytes]) -> None:
    """Writes the archive, and goes back to its start."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, source in sorted(contents.items()):
            _add(archive, name, source)
    file.seek(0)


def _add(archive: zipfile.ZipFile, name: str, source: Path | bytes) -> None:
    entry = zipfile.ZipInfo(name)  # Its date is a constant, so that only the contents count.
    is_program = isinstance(source, Path) and os.access(source, os.X_OK)
    entry.external_attr = (stat.S_IFREG | (0o755 if is_program else 0o644)) << 16
    try:
        with (
            BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file,
            archive.open(entry, "w") as copy,
        ):
            shutil.copyfileobj(file, copy)
    except (PermissionError, UnicodeEncodeError) as error:
        raise InputError(
            f"cannot take {name!a} into the run's code ({error}); list it in {IGNORE_FILE}"
        ) from None


def unpack(storage: Storage, snapshot: str, cache: Path) -> Path:
    """The snapshot as a folder under `cache`. Processes may race: the first whole copy wins."""
    folder = cache / snapshot
    if folder.is_dir():
        return folder
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as staging, tempfile.TemporaryFile(dir=cache) as buffer:
        if not _is_intact(storage, snapshot, buffer):
            raise DamagedError(key_of(snapshot), "run or deploy the same code again, which writes it anew")
        (fresh := Path(staging, "code")).mkdir()
        with zipfile.ZipFile(buffer) as archive:
            for entry in archive.infolist():
                Path(archive.extract(entry, fresh)).chmod(stat.S_IMODE(entry.external_attr >> 16))
        try:
            fresh.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise
    return folder


def _is_intact(storage: Storage, snapshot: str, copy: IO[bytes] | None = None) -> bool:
    """Whether the stored archive has the hash that it is named by. Also writes the archive to `copy`."""
    found = hashlib.sha256()
    with suppress(DamagedError):
        for block in storage.blocks(key_of(snapshot)):
            found.update(block)
            if copy:
                copy.write(block)
    return found.hexdigest().startswith(snapshot)


def key_of(snapshot: str) -> str:
    return f"code/{snapshot}.zip"
