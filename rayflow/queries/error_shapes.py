"""Cuts errors into fixed text and what could vary, many errors at a time.

A part is a number, an id, a path or quoted text. An error without its parts is its shape. A plain word, such
as a customer's name, is left out of a shape too, where many shapes differ in that place.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.store.arrow_io import numbers, numpy_of, texts

MARK = "<*>"
"""What people are shown in the place of whatever varies."""
_MOST_WORDS = 20
"""More than the messages that a program has with the same first word, length and punctuation."""

# Control characters, which are taken out of the errors first.
_AT_PART, _AT_WORD, _ANY_WORD = "\x1f", "\x1e", "\x1d"
_LETTER = r"\w[:^ascii:]"
_PART = (
    r"""(?:\B|\bb)(?:'[^'\n]*'|"[^"\n]*")\B"""
    rf"|[{_LETTER}.~%+-]*[\d/@](?:[{_LETTER}.~%+@/-]*[{_LETTER}/])?"
)
_WORD = rf"[{_LETTER}{_ANY_WORD}]+(?:[.'-][{_LETTER}]+)*"

Numbers = npt.NDArray[np.int64]
Flags = npt.NDArray[np.bool_]


class Pieces:
    """Texts, each cut into its first fixed piece, a match, a fixed piece and so on."""

    def __init__(self, whole: pa.Array, pattern: str, cut: str) -> None:
        lists = pc.split_pattern(pc.replace_substring_regex(whole, pattern, rf"{cut}\0{cut}"), cut)
        self._offsets, self._flat, self._cut = lists.offsets, lists.values, cut
        self.starts = numpy_of(self._offsets).astype(np.int64)
        places = np.arange(len(self._flat)) - np.repeat(self.starts[:-1], np.diff(self.starts))
        self.numbers = np.where(places % 2, places // 2, -1)
        """For each piece, which match in its text it is. A fixed piece has -1."""

    def chosen(self, bits: int) -> Flags:
        """The matches that have their bit set."""
        return np.isin(self.numbers, [at for at in range(bits.bit_length()) if bits >> at & 1])

    def joined(self, is_replaced: Flags, by: str = "", between: str | None = None) -> pa.Array:
        replacement, glue = texts([by, self._cut if between is None else between])
        kept = pc.if_else(numbers(is_replaced.view(np.uint8)).cast(pa.bool_()), replacement, self._flat)
        return pc.binary_join(pa.ListArray.from_arrays(self._offsets, kept), glue)

    def matches_in(self, alike: Numbers) -> Iterator[pa.Array]:
        """For texts with as many matches each: their first matches, their second, and so on."""
        starts = self.starts[alike]
        for place in range(1, self.starts[alike[0] + 1] - starts[0], 2):
            yield self._flat.take(numbers(starts + place))


def parts_of(errors: pa.Array) -> Pieces:
    return Pieces(pc.replace_substring_regex(errors, f"[{_ANY_WORD}-{_AT_PART}]", " "), _PART, _AT_PART)


def shapes_of(parts: Pieces) -> pa.Array:
    return parts.joined(parts.numbers >= 0)


def without_varying_words(shapes: pa.Array) -> pa.Array:
    """`shapes` are distinct. A word that one of them lacks already is left out of all that are like it."""
    words = Pieces(shapes, _WORD, _AT_WORD)
    _, family_of = encoded(words.joined(words.numbers > 0))  # The first is mostly an exception's class.
    order, varies = np.argsort(family_of, kind="stable"), np.zeros(len(words.numbers), np.bool_)
    has_gap = numpy_of(pc.match_substring(shapes, _ANY_WORD))
    sizes = np.bincount(family_of)
    ends = np.cumsum(sizes)
    for family in {*np.flatnonzero(sizes > _MOST_WORDS), *family_of[has_gap]}:
        members = order[ends[family] - sizes[family] : ends[family]]
        for at, values in enumerate(words.matches_in(members)):
            if len(distinct := values.unique()) > _MOST_WORDS or _ANY_WORD in distinct.to_pylist():
                varies[words.starts[members] + 2 * at + 1] = True
    return words.joined(varies, _ANY_WORD, "")


def words_left_out(shape: str) -> int:
    """A bit for each."""
    if _ANY_WORD not in shape:
        return 0
    words = Pieces(texts([shape]), _WORD, _AT_WORD).matches_in(np.zeros(1, np.int64))
    return sum(1 << at for at, word in enumerate(words) if word[0].as_py() == _ANY_WORD)


def without_words(shapes: pa.Array, bits: int) -> pa.Array:
    if not bits:
        return shapes
    words = Pieces(shapes, _WORD, _AT_WORD)
    return words.joined(words.chosen(bits), _ANY_WORD, "")


def values_of(parts: Pieces, varying: int) -> pa.Array:
    """Each error's parts but for those that vary, as `joined_values` has them."""
    return parts.joined((parts.numbers < 0) | parts.chosen(varying))


def joined_values(values: Sequence[str]) -> str:
    return "".join(f"{_AT_PART}{value}{_AT_PART}" for value in values)


def filled(shape: str, values: Sequence[str]) -> str:
    """A shape as people read it. A part that varies has an empty value."""
    pieces = shape.replace(_ANY_WORD, MARK).split(_AT_PART)
    pieces[1::2] = (value or MARK for value in values)
    return "".join(pieces)


def encoded(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Numbers]:
    """The distinct values, and each row's place among them."""
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    coded = array.dictionary_encode()
    return coded.dictionary, numpy_of(coded.indices).astype(np.int64)
