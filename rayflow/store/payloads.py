"""Chunk files: the payloads of subtasks, with what a listing shows of each before it has run.

A chunk is Parquet with a row per subtask. Payloads are pickled a page at a time, since one call for a
thousand costs far less than a thousand calls, and the pickle sits in the page's first row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.model.fanout import Chunk, Mask, Pin
from rayflow.store import checksums
from rayflow.store.arrow_io import LABELS, label_maps, numbers, read_parquet, sparse_bytes, texts, to_parquet
from rayflow.store.storage import Storage

_COLUMNS = ("parent_id", "place", "index", "task", "labels", "page")


@dataclass(frozen=True, slots=True)
class Page:
    """Consecutive children of one parent."""

    parent_id: int
    place: int
    """A hash of the path from the root to the parent. With `first_index` it places each child in the tree."""
    first_index: int
    pickled: bytes
    texts: list[str] | pa.Array
    """What a listing shows of each payload. An array becomes text only when somebody looks at it.

    It has integers, or it is a struct that stands for each field's name followed by its value, if any.
    """
    labels: list[Mapping[str, str]] | None = None


def write_chunk(
    storage: Storage, folder: str, name: str, depth: int, pages: Sequence[Page], pin: Pin | None = None
) -> Chunk:
    sizes = np.array([len(page.texts) for page in pages])
    starts, total = np.cumsum(sizes) - sizes, int(sizes.sum())
    table = pa.table(
        {
            "parent_id": numbers(np.repeat([page.parent_id for page in pages], sizes)),
            "place": numbers(np.repeat([page.place for page in pages], sizes)),
            "index": numbers(np.arange(total) + np.repeat([p.first_index for p in pages] - starts, sizes)),
            "task": _texts_of(pages),
            "page": sparse_bytes([page.pickled for page in pages], starts, total),
        }
    )
    if any(page.labels for page in pages):
        table = table.append_column("labels", label_maps([e for page in pages for e in _labels_of(page)]))
    key = checksums.save_parquet(storage, f"{folder}/payloads", to_parquet(table))
    return Chunk(key, name, depth, total, pin)


def _texts_of(pages: Sequence[Page]) -> pa.Array:
    parts: list[pa.Array] = []
    for are_lists, run in groupby((page.texts for page in pages), lambda each: isinstance(each, list)):
        alike = list(run)
        parts += [texts(list(chain.from_iterable(alike)))] if are_lists else alike
    if len({part.type for part in parts}) > 1:
        parts = list(map(as_texts, parts))
    return pa.concat_arrays(parts)


def as_texts(shown: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Spells out an array of `Page.texts`."""
    if not pa.types.is_struct(shown.type):
        return shown.cast(pa.string())
    *names, nothing = texts([*(field.name for field in shown.type), ""])
    parts = chain.from_iterable(zip(names, shown.flatten(), strict=True))
    return pc.binary_join_element_wise(*(p.cast(pa.string()) for p in parts if p.type != pa.null()), nothing)


def _labels_of(page: Page) -> Sequence[Mapping[str, str] | None]:
    return page.labels or [None] * len(page.texts)


def read_chunk(storage: Storage, key: str, columns: Sequence[str] = _COLUMNS) -> pa.Table:
    """Its column `task` is as in `Page.texts`."""
    table = read_parquet(checksums.load_parquet(storage.read, key), columns).combine_chunks()
    found = dict(zip(table.column_names, table.columns, strict=True))
    if "labels" not in found:
        found["labels"] = pa.nulls(len(table), LABELS)
    return pa.table([found[name] for name in columns], columns)


def positions_in(mask: Mask) -> npt.NDArray[np.intp]:
    packed = np.frombuffer(mask.to_bytes((mask.bit_length() + 7) // 8, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))


def mask_of(positions: npt.NDArray[np.intp]) -> Mask:
    if not len(positions):
        return 0
    bits = np.zeros(positions.max() + 1, np.bool_)
    bits[positions] = True
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")
