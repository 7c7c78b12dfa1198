"""Zip archives from outside, wheels included. One is unpacked under limits, and never stored as it came."""

import errno
import shutil
import stat
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from rayflow.files.code_files import MAX_CODE_BYTES, MAX_CODE_FILES, folder_contents
from rayflow.model.errors import InputError, TooLargeError
from rayflow.store import snapshots
from rayflow.store.storage import Storage

MAX_BYTES = MAX_CODE_BYTES + 16 * 2**20
"""Room for the largest snapshot with its table of contents."""
_MAX_EXPANSION = 200
_ANY_EXPANSION = 16 * 2**20
"""What unpacks to less than this does no harm, however well it was packed."""
_MAX_DEPTH = 64
_DIRECTORY_ENTRY = b"PK\x01\x02"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)
_BAD_NAMES = (errno.EEXIST, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL)


def accept(storage: Storage, file: IO[bytes]) -> str:
    """Stores the archive as a snapshot, without the files that the ignore rules match. Returns its name."""
    with tempfile.TemporaryDirectory() as staging:
        extract(file, Path(staging))
        return snapshots.save(storage, folder_contents(Path(staging)))


def extract(file: IO[bytes], folder: Path) -> None:
    """Writes only plain files, and only below `folder`."""
    packed = _measure(file)
    try:
        with zipfile.ZipFile(file) as archive:
            entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
            _check_size(entries, packed)
            for entry, path in [(entry, _path_of(entry)) for entry in entries]:
                if path.parts[0] != "__MACOSX":
                    _write(archive, entry, folder / path)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"this is not a zip archive that can be read: {error}") from None


def _measure(file: IO[bytes]) -> int:
    """Returns the archive's size. Counts its entries first, since `ZipFile` loads them all into memory."""
    file.seek(0)
    marks = sum(block.count(_DIRECTORY_ENTRY) for block in iter(lambda: file.read(2**22), b""))
    if marks > 25 * MAX_CODE_FILES:  # The entries of jars that are stored inside it count too.
        raise TooLargeError(f"the archive holds more than the limit of {MAX_CODE_FILES:,} files")
    return file.tell()


def _check_size(entries: list[zipfile.ZipInfo], packed: int) -> None:
    """The declared sizes can be trusted, since `ZipFile` reads no more than an entry declares."""
    size = sum(entry.file_size for entry in entries)
    if len(entries) > MAX_CODE_FILES:
        raise TooLargeError(f"the archive holds more than the limit of {MAX_CODE_FILES:,} files")
    if size > MAX_CODE_BYTES:
        raise TooLargeError(f"the archive unpacks to more than the limit of {MAX_CODE_BYTES // 2**20} MB")
    if size > max(_ANY_EXPANSION, packed * _MAX_EXPANSION):
        raise TooLargeError(f"the archive unpacks to more than the limit of {_MAX_EXPANSION} times its size")


def _path_of(entry: zipfile.ZipInfo) -> PurePosixPath:
    path = PurePosixPath(entry.filename.replace("\\", "/"))  # Some Windows tools write backslashes.
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise InputError(f"the archive's entry {entry.filename!r:.200} leads out of its folder")
    if len(path.parts) > _MAX_DEPTH:
        raise InputError(f"the archive's entry {entry.filename!r:.200} is over {_MAX_DEPTH} folders deep")
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise InputError(f"the archive's entry {entry.filename!r:.200} is a link; pack the file itself")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # `ZipFile` unpacks the others without a bound on memory.
        raise InputError(f"the archive's entry {entry.filename!r:.200} is neither deflated nor stored")
    return path


def _write(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as source, path.open("xb") as copy:
            shutil.copyfileobj(source, copy)
    except OSError as error:
        if error.errno not in _BAD_NAMES:
            raise
        raise InputError(f"the archive's entry {entry.filename!r:.200}: {error.strerror}") from None
    if entry.external_attr >> 16 & stat.S_IXUSR:
        path.chmod(0o755)
