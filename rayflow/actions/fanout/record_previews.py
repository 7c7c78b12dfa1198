"""What a listing shows of dataclass instances, as one column for each field.

Printing each instance would take a third of their parent's time, during which none of them can run.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.store.arrow_io import numbers, texts


class RecordPreviews(NamedTuple):
    parts: pa.StructArray
    """As in `payloads.Page.texts`. `Order(n=1, to='x')` has the fields `Order(n=`, `, to='` and `')`."""
    words: str
    """All of their text but the integers, with little repeated, to look for secrets in."""
    longest: int
    """No preview has more characters."""


class _Field(NamedTuple):
    values: pa.Array
    quote: str
    words: str
    longest: int


def of(class_name: str, columns: dict[str, list[Any]]) -> RecordPreviews:
    """Each preview is the `repr` that dataclasses would write."""
    fields = list(map(_field, columns.values()))
    class_name = class_name.encode(errors="backslashreplace").decode()
    openings = [f"{class_name}(", *(f"{each.quote}, " for each in fields[:-1])]
    labels = [f"{a}{name}={each.quote}" for a, name, each in zip(openings, columns, fields, strict=True)]
    labels.append(f"{fields[-1].quote})")
    arrays = [*(each.values for each in fields), pa.nulls(len(fields[0].values))]
    return RecordPreviews(
        pa.StructArray.from_arrays(arrays, labels),
        "\n".join([*labels, *(each.words for each in fields)]),
        sum(map(len, labels)) + sum(each.longest for each in fields),
    )


def _field(values: list[Any]) -> _Field:
    if type(values[0]) is int and set(map(type, values)) == {int}:
        with suppress(OverflowError):
            found = np.fromiter(values, np.int64, len(values))
            return _Field(numbers(found), "", "", max(len(str(found.min())), len(str(found.max()))))
    if type(values[0]) is str:
        with suppress(TypeError):  # Not all are.
            words = " ".join(set(values))
            if words.isprintable() and "'" not in words and "\\" not in words:
                return _of_texts(values, "'", words)
    return _of_texts(shown := list(map(repr, values)), "", " ".join(set(shown)))


def _of_texts(values: list[str], quote: str, words: str) -> _Field:
    return _Field(array := texts(values), quote, words, pc.max(pc.binary_length(array)).as_py())
