"""Which reducer a key goes to, and where it stands in that reducer's input: both as in Hadoop."""

import re
from dataclasses import dataclass, replace

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from rayflow.actions.streaming.lines import contents, offsets_of

_POSITION = r"([1-9][0-9]*)(?:\.([0-9]+))?([nr]*)"
_OPTION = re.compile(rf"\s*(?:-k\s*{_POSITION}(?:,{_POSITION})?|-([nr]+))(?!\S)")
_NUMBER = re.compile(rb"(-?)0*([0-9]*)(?:\.([0-9]*))?")
_COMPLEMENT = bytes(range(255, -1, -1))


@dataclass(frozen=True, slots=True)
class KeySpan:
    """One `-k` option. Fields and bytes count from 1, and 0 stands for the last."""

    first_field: int = 1
    first_byte: int = 1
    last_field: int = 0
    last_byte: int = 0
    flags: str = ""


@dataclass(frozen=True, slots=True)
class KeyFields:
    """The options of a `KeyFieldBasedComparator` or a `KeyFieldBasedPartitioner`."""

    separator: bytes
    spans: tuple[KeySpan, ...]

    @classmethod
    def parse(cls, options: str, separator: bytes) -> "KeyFields":
        spans, flags, position = [], "", 0
        while options[position:].strip():
            if not (match := _OPTION.match(options, position)):
                raise ValueError("expected options like -k2,2nr -k1.3,1")
            field, byte, own, last_field, last_byte, more, for_all = match.groups("")
            if field:
                first, last = (int(field), int(byte or 1) or 1), (int(last_field or 0), int(last_byte or 0))
                spans.append(KeySpan(*first, *last, own + more))
            flags, position = flags + for_all, match.end()
        return cls(
            separator, tuple(replace(span, flags=span.flags or flags) for span in spans or [KeySpan()])
        )

    def cut(self, key: bytes) -> list[bytes | None]:
        """Each span's part of a key. None where the key ends before it."""
        starts = [0]
        for field in key.split(self.separator):
            starts.append(starts[-1] + len(field) + len(self.separator))
        parts: list[bytes | None] = []
        for span in self.spans:
            start = starts[min(span.first_field, len(starts)) - 1] + span.first_byte - 1
            if not 0 < span.last_field < len(starts):
                end = len(key)
            elif span.last_byte:
                end = starts[span.last_field - 1] + span.last_byte
            else:
                end = starts[span.last_field] - len(self.separator)
            parts.append(key[start:end] if start < len(key) else None)
        return parts

    def sort_key(self, key: bytes) -> bytes:
        """Bytes whose plain order is the comparator's. The key comes last, to keep equal keys together."""
        encoded = []
        for span, part in zip(self.spans, self.cut(key), strict=True):
            code = b"\0" if part is None else _number_code(part) if "n" in span.flags else _text_code(part)
            encoded.append(code.translate(_COMPLEMENT) if "r" in span.flags else code)
        return b"".join([*encoded, key])


# No code is the start of another, so codes can follow one another, and a complement reverses their order.


def _text_code(text: bytes) -> bytes:
    return b"\1" + text.replace(b"\0", b"\0\1") + b"\0\0"


def _number_code(text: bytes) -> bytes:
    """Exact at any length. Whatever follows the number is passed over, and no number at all is zero."""
    match = _NUMBER.match(text)
    assert match
    sign, whole, fraction = match.groups(b"")
    if not (digits := whole + fraction.rstrip(b"0")):
        return b"\2"
    size = len(whole).to_bytes(4) + digits + b"\0"
    return b"\1" + size.translate(_COMPLEMENT) if sign else b"\3" + size


def sort_keys(keys: pa.Array, comparator: KeyFields | None) -> pa.Array:
    return pa.array(map(comparator.sort_key, keys.to_pylist()), pa.binary()) if comparator else keys


def partitions(keys: pa.Array, partitioner: KeyFields | None, count: int) -> npt.NDArray[np.int64]:
    if count == 1:
        return np.zeros(len(keys), np.int64)
    if partitioner:
        parts = (b"".join(filter(None, partitioner.cut(key))) for key in keys.to_pylist())
        keys = pa.array(parts, pa.binary())
    return (_java_hashes(keys, start=0 if partitioner else 1) & 0x7FFF_FFFF).astype(np.int64) % count


def _java_hashes(keys: pa.Array, start: int) -> npt.NDArray[np.uint32]:
    """`hash = 31 * hash + byte` over each key's signed bytes, as a sum of powers of 31."""
    offsets = offsets_of(keys).astype(np.int32)
    lengths = np.diff(offsets)
    powers = np.full(lengths.max() + 1, 31, np.uint32)
    powers[0] = 1
    np.cumprod(powers, out=powers)
    exponents = np.repeat(offsets[1:] - 1, lengths) - np.arange(offsets[-1], dtype=np.int32)
    terms = powers[exponents] * np.frombuffer(contents(keys), np.int8).astype(np.uint32)
    sums = np.concatenate((np.zeros(1, np.uint32), np.cumsum(terms, dtype=np.uint32)))
    hashes: npt.NDArray[np.uint32] = np.diff(sums[offsets]) + np.uint32(start) * powers[lengths]
    return hashes
