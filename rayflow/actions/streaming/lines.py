"""Lines of text, a block at a time. Whatever is done for each line is done by NumPy or Arrow."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.model.errors import ActionError

Offsets = npt.NDArray[np.int64]

LONGEST_LINE = 128 * 2**20
_MOST_LINES = 1_000_000
"""A line costs some eighty bytes of indexes however short it is, so a block is bounded in lines too."""


@dataclass(frozen=True, slots=True)
class KeyRule:
    """The key of a line that a program prints: all before that many separators, or else the whole line."""

    separator: bytes = b"\t"
    fields: int = 1


@dataclass(frozen=True, slots=True)
class Records:
    keys: pa.Array
    lines: pa.Array
    """Each is a key, a separator, a value and a line feed."""


def whole_lines(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Regroups bytes into blocks of about `size` that end where a line does. The last may lack its ending."""
    held, line_count, unfinished = bytearray(), 0, 0
    for chunk in chunks:
        held += chunk
        line_count += chunk.count(b"\n") or chunk.count(b"\r")
        # A carriage return at the very end may be the first half of a pair.
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1
        unfinished = len(chunk) - end + (0 if end else unfinished)
        if unfinished > LONGEST_LINE:
            raise ActionError(
                "JA018", f"a line is longer than {LONGEST_LINE // 2**20} MB, which is the limit"
            )
        if end and (len(held) >= size or line_count >= _MOST_LINES):
            cut = len(held) - unfinished
            yield bytes(memoryview(held)[:cut])
            held, line_count = held[cut:], 0
    if held:
        yield bytes(held)


def with_line_feeds(block: bytes) -> bytes:
    """Hadoop ends a line at CR, LF or both, and writes it on with LF."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block if block.endswith(b"\n") or not block else block + b"\n"


def parse(block: bytes, rule: KeyRule, joiner: bytes) -> Records:
    """Splits lines into keys and values, and joins them again with `joiner`, even where a value is empty."""
    data = with_line_feeds(block)
    ends = _find(data, b"\n")
    starts = np.concatenate(([0], ends + 1))
    separators = _find(data, rule.separator)
    if rule == KeyRule(joiner) and _one_in_each(separators, starts):  # By far the most common case.
        return Records(_gather(data, starts[:-1], separators), binary(data, starts))
    separators = np.append(separators, len(data))
    key_ends = value_starts = starts[:-1]
    for _ in range(min(rule.fields, len(separators))):
        key_ends = np.minimum(separators[np.searchsorted(separators, value_starts)], ends)
        value_starts = np.minimum(key_ends + len(rule.separator), ends)
    keys = _gather(data, starts[:-1], key_ends)
    if joiner == rule.separator and (key_ends < ends).all():
        return Records(keys, binary(data, starts))
    values = _gather(data, value_starts, ends + 1)
    return Records(keys, pc.binary_join_element_wise(keys, values, pa.scalar(joiner)))


def binary(data: bytes | memoryview, offsets: Offsets | npt.NDArray[np.int32]) -> pa.Array:
    """The stretches between the offsets, with no copy."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def offsets_of(array: pa.Array) -> Offsets:
    """Where each value starts in `contents`, and where the last one ends."""
    offsets = np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, array.offset * 4)
    return offsets.astype(np.int64) - int(offsets[0])


def contents(array: pa.Array) -> memoryview:
    """All of the values, one after another."""
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(array) + 1, array.offset * 4)
    return memoryview(data or b"").cast("B")[bounds[0] : bounds[-1]]


def _find(data: bytes, wanted: bytes) -> Offsets:
    octets = np.frombuffer(data, np.uint8)
    positions = np.flatnonzero(octets[: max(len(data) - len(wanted) + 1, 0)] == wanted[0])
    for distance, octet in enumerate(wanted[1:], 1):
        positions = positions[octets[positions + distance] == octet]
    return positions


def _one_in_each(positions: Offsets, bounds: Offsets) -> bool:
    if len(positions) != len(bounds) - 1:
        return False
    return bool((bounds[:-1] <= positions).all() and (positions < bounds[1:]).all())


def _gather(data: bytes, starts: Offsets, ends: Offsets) -> pa.Array:
    """Arrow's values adjoin, so the gaps between the wanted stretches are values too, and are left out."""
    bounds = np.full(2 * len(starts) + 1, len(data), np.int32)
    bounds[:-1:2], bounds[1::2] = starts, ends
    return binary(data, bounds).take(np.arange(0, 2 * len(starts), 2, dtype=np.int32))
