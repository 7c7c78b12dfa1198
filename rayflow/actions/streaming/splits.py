"""A job's input: which files, cut where, and the lines that a mapper gets from each piece."""

import codecs
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import PurePosixPath
from typing import BinaryIO

import pyarrow as pa

from rayflow.actions.streaming import lines
from rayflow.actions.streaming.job import MOST_TASKS, Configuration
from rayflow.files.filesystem import Entry, Files
from rayflow.model.errors import ActionError

_SPLIT_BYTES = 64 * 2**20
_READ_BYTES = 2**20
_INPUT = "mapreduce.input.fileinputformat"
_FORMAT = "mapreduce.job.inputformat.class"
_DELIMITER = "textinputformat.record.delimiter"
_CODECS = {".gz": "gzip", ".deflate": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_HADOOPS_OWN_CODECS = (".snappy", ".lz4", ".lzo", ".lzo_deflate")
_PATH = re.compile(r"(?:\\.|\{[^}]*\}|[^,])+")
"""A comma ends a path, except in a glob's braces or after a backslash."""


@dataclass(frozen=True, slots=True)
class InputSplit:
    """The lines that start in a range of a file's bytes."""

    uri: str
    start: int
    end: int


def find_splits(files: Files, settings: Configuration) -> list[InputSplit]:
    inputs = list(_input_files(files, settings))
    size = _SPLIT_BYTES
    if maps := settings.number("mapreduce.job.maps", 0):
        size = min(2 * _SPLIT_BYTES, math.ceil(sum(entry.size for entry in inputs) / maps))
    size = min(size, settings.number(f"{_INPUT}.split.maxsize", size, least=1) if size else 1)
    size = max(size, settings.number(f"{_INPUT}.split.minsize", 1), 1)
    splits = []
    for entry in inputs:
        for start, end in pairwise(_bounds(files, settings, entry, size)):
            splits.append(InputSplit(entry.uri, start, end))
            if len(splits) > MOST_TASKS:
                raise ActionError(
                    "JA018", f"the input makes more than {MOST_TASKS:,} maps, which is the limit"
                )
    return splits


def input_patterns(settings: Configuration) -> list[str]:
    written = _PATH.findall(settings.required(f"{_INPUT}.inputdir"))
    return [pattern.strip().replace("\\,", ",") for pattern in written if pattern.strip()]


def _input_files(files: Files, settings: Configuration) -> Iterator[Entry]:
    def inside(folder: Entry) -> Iterator[Entry]:
        for entry in filter(_is_visible, files.listdir(folder.uri)):
            if not entry.is_dir:
                yield entry
            elif settings.flag(f"{_INPUT}.input.dir.recursive"):
                yield from inside(entry)
            elif not settings.flag(f"{_INPUT}.input.dir.nonrecursive.ignore.subdirs"):
                remedy = f"set {_INPUT}.input.dir.recursive to true to read it too"
                raise ActionError("JA018", f"the input holds the folder {entry.uri}; {remedy}")

    for pattern in input_patterns(settings):
        if not (matches := list(filter(_is_visible, files.glob(pattern, limit=MOST_TASKS)))):
            hidden = "; names that start with '_' or '.' are passed over" if files.glob(pattern) else ""
            raise ActionError("JA018", f"there is no input at {files.describe(pattern)}{hidden}")
        for match in matches:
            yield from inside(match) if match.is_dir else [match]


def _is_visible(entry: Entry) -> bool:
    return not entry.name.startswith(("_", "."))


def _bounds(files: Files, settings: Configuration, entry: Entry, size: int) -> Iterator[int]:
    suffix = PurePosixPath(entry.name).suffix
    if suffix in _HADOOPS_OWN_CODECS:
        raise ActionError("JA018", f"cannot read {entry.uri}: only Hadoop has the codec for {suffix} files")
    yield 0
    if suffix in _CODECS or _DELIMITER in settings:
        yield entry.size
    elif settings.hadoop_class(_FORMAT) == "NLineInputFormat":
        each, end, number = settings.number("mapreduce.input.lineinputformat.linespermap", 1, least=1), 0, 0
        with files.open(entry.uri) as file:
            for number, end in enumerate(accumulate(map(len, file)), 1):
                if number % each == 0:
                    yield end
        if number % each:
            yield end
    else:
        count = math.ceil(entry.size / size) or 1
        yield from (entry.size * number // count for number in range(1, count + 1))


def read_split(files: Files, settings: Configuration, split: InputSplit) -> Iterator[bytes]:
    """Blocks of whole lines, as the mapper gets them."""
    kind = settings.hadoop_class(_FORMAT) or "TextInputFormat"
    with_key = not settings.flag("stream.map.input.ignoreKey", kind == "TextInputFormat")
    joiner = settings.separator("stream.map.input.field.separator")
    rule = lines.KeyRule(
        settings.separator("mapreduce.input.keyvaluelinerecordreader.key.value.separator")[:1]
    )
    with files.open(split.uri) as file:
        offset = _seek_line(file, split.start)
        chunks = _chunks(file, split)
        if delimiter := settings.get(_DELIMITER):
            chunks = _delimited(chunks, delimiter.encode())
        for raw in lines.whole_lines(chunks, _READ_BYTES):
            block = raw if offset else raw.removeprefix(codecs.BOM_UTF8)
            if not offset and block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise ActionError("JA018", f"{split.uri} is UTF-16 text; streaming reads lines of UTF-8")
            if kind == "KeyValueTextInputFormat" and with_key:
                yield bytes(lines.contents(lines.parse(block, rule, joiner).lines))
            elif kind == "KeyValueTextInputFormat":
                yield b"".join(line.partition(rule.separator)[2] + b"\n" for line in block.splitlines())
            elif with_key:
                starts = accumulate(map(len, raw.splitlines(keepends=True)), initial=offset)
                pairs = zip(starts, block.splitlines(), strict=False)
                yield b"".join(b"%d%s%s\n" % (start, joiner, line) for start, line in pairs)
            else:
                yield lines.with_line_feeds(block)
            offset += len(raw)


def _seek_line(file: BinaryIO, position: int) -> int:
    """Moves to the first line that starts there or later."""
    if position:
        file.seek(position - 1)
        for _ in _rest_of_line(file):
            pass
    return file.tell()


def _rest_of_line(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(2**16):
        part, ending, beyond = chunk.partition(b"\n")
        yield part + ending
        if ending:
            file.seek(file.tell() - len(beyond))
            return


def _chunks(file: BinaryIO, split: InputSplit) -> Iterator[bytes]:
    try:
        if split.end and (codec := _CODECS.get(PurePosixPath(split.uri).suffix)):
            yield from iter(partial(pa.CompressedInputStream(file, codec).read, _READ_BYTES), b"")
            return
        last = b"\n"
        while (left := split.end - file.tell()) > 0:
            if not (last := file.read(min(left, _READ_BYTES))):
                raise OSError("it has become shorter since the job began")
            yield last
        if not last.endswith(b"\n"):
            yield from _rest_of_line(file)
    except OSError as error:
        raise ActionError("JA018", f"cannot read {split.uri}: {error}") from error


def _delimited(chunks: Iterator[bytes], delimiter: bytes) -> Iterator[bytes]:
    """Ends each record with a line feed in place of its delimiter, which can straddle two chunks."""
    rest = b""
    for chunk in chunks:
        *whole, rest = (rest + chunk).split(delimiter)
        certain = max(len(rest) - len(delimiter) + 1, 0)
        yield b"\n".join([*whole, rest[:certain]])
        rest = rest[certain:]
    yield rest
