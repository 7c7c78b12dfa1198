"""The commands that print files: `cat`, `text`, `head` and `tail`."""

import bz2
import gzip
import time
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, BinaryIO

from rayflow.actions.hadoop.fs_shell.call import Call, Item, PathError, UnsupportedError
from rayflow.files import globs

_CHUNK = 2**20
_SHOWN = 1024


def chunks(file: IO[bytes] | gzip.GzipFile | bz2.BZ2File) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK), b"")


def contents(item: Item) -> Iterator[bytes]:
    item.require_file()
    with item.files.open(item.uri) as file:
        yield from chunks(file)


def _send(call: Call, data: Iterable[bytes]) -> None:
    try:
        for chunk in data:
            call.stdout.write(chunk)
        call.stdout.flush()
    except BrokenPipeError:
        raise OSError("Unable to write to output stream.") from None


def cat(call: Call) -> None:
    call.flags("ignoreCrc", 1)
    call.each(call.matches(to_read=True), lambda item: _send(call, contents(item)))


def head(call: Call) -> None:
    call.flags("", 1, 1)
    call.each(_named(call), lambda item: _send(call, [_read(item, 0, _SHOWN)]))


def tail(call: Call) -> None:
    flags = call.flags("f", 1, 1, valued="s")
    pause = int(flags["s"]) / 1000 if flags.get("s", "").isdecimal() else 5

    def show(item: Item) -> None:
        position = max(item.size - _SHOWN, 0)
        while True:
            _send(call, [data := _read(item, position, _CHUNK)])
            if "f" not in flags:
                return
            position += len(data)
            time.sleep(0 if data else pause)

    call.each(_named(call), show)


def _named(call: Call) -> list[Item]:
    """`head` and `tail` take no glob."""
    return call.expand(globs.escape(call.arguments[0]), to_read=True)


def _read(item: Item, start: int, size: int) -> bytes:
    item.require_file()
    with item.files.open(item.uri) as file:
        file.seek(start)
        return file.read(size)


def text(call: Call) -> None:
    call.flags("ignoreCrc", 1)
    call.each(call.matches(to_read=True), lambda item: _send(call, _decoded(item)))


def _decoded(item: Item) -> Iterator[bytes]:
    start, suffix = _read(item, 0, 4), item.name.rpartition(".")[2] if "." in item.name else ""
    if start in (b"SEQ\x04", b"SEQ\x05", b"SEQ\x06", b"Obj\x01") or suffix == "lzo":
        raise UnsupportedError(f"only Hadoop can decode {item}, which is a SequenceFile, Avro or LZO")
    with item.files.open(item.uri) as file:
        try:
            if start.startswith(b"\x1f\x8b") or suffix == "gz":
                yield from chunks(gzip.GzipFile(fileobj=file))
            elif start and suffix == "bz2":
                yield from chunks(bz2.BZ2File(file))
            elif start and suffix in ("deflate", "zst", "snappy", "lz4"):
                yield from _decoded_by_arrow(file, suffix)
            else:
                yield from chunks(file)
        except (EOFError, ValueError, zlib.error) as error:
            raise PathError(item, f"cannot be decompressed: {error}") from None


def _decoded_by_arrow(file: BinaryIO, suffix: str) -> Iterator[bytes]:
    import pyarrow as pa

    if suffix in ("deflate", "zst"):
        yield from chunks(pa.CompressedInputStream(file, "zstd" if suffix == "zst" else "gzip"))
        return
    # Hadoop's own framing: a block's full length, and then its pieces, each after its packed length.
    while header := file.read(4):
        left = int.from_bytes(header)
        while left > 0:
            if not (piece := file.read(int.from_bytes(file.read(4)))):
                raise EOFError("it ends in the middle of a block")
            size = _snappy_length(piece) if suffix == "snappy" else _lz4_length(piece)
            yield pa.decompress(piece, size, "snappy" if suffix == "snappy" else "lz4_raw", asbytes=True)
            left -= size


def _snappy_length(piece: bytes) -> int:
    size = 0
    for at, byte in enumerate(piece[:5]):
        size |= (byte & 0x7F) << 7 * at
        if byte < 0x80:
            break
    return size


def _lz4_length(piece: bytes) -> int:
    """An LZ4 block does not state its length, which Arrow needs, so this adds up its runs."""
    size = at = 0

    def length(nibble: int) -> int:
        nonlocal at
        more = nibble == 15
        while more and at < len(piece):
            nibble, more, at = nibble + piece[at], piece[at] == 255, at + 1
        return nibble

    while at < len(piece):
        token, at = piece[at], at + 1
        literal = length(token >> 4)
        size, at = size + literal, at + literal + 2
        if at <= len(piece):
            size += length(token & 15) + 4
    return size
