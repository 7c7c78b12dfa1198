"""From what `map` is given to chunk files, and from those back to payloads."""

import hashlib
import io
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import cloudpickle
import numpy as np
import numpy.typing as npt
import pyarrow as pa

from rayflow.authoring.references import as_text, describe
from rayflow.model.errors import InputError
from rayflow.model.fanout import CHUNK_SIZE, Chunk, Pin
from rayflow.store.payloads import TEXT_LIMIT, Page, write_chunk
from rayflow.store.storage import Storage

Labeller = Callable[[Any], Mapping[str, Any] | None]

_PAGE_ITEMS = 2048
_PAGE_BYTES = 2**18
_CHUNK_BYTES = 2**23
_MAX_NAME = 200


@dataclass(slots=True)
class Brood:
    """One parent's children so far. Only full chunks are written: the rest can share one with cousins."""

    parent_id: int
    place: int
    count: int = 0
    chunks: list[Chunk] = field(default_factory=list)
    pages: list[tuple[str, Page]] = field(default_factory=list)


class Spool:
    def __init__(self, storage: Storage, folder: str, depth: int) -> None:
        self._storage, self._folder, self._depth = storage, folder, depth

    def add(self, brood: Brood, tasks: Iterable[Any], name: str, labeller: Labeller | None) -> None:
        """All of them or, if anything raises, none."""
        if not isinstance(name, str) or not 0 < len(name) <= _MAX_NAME or not name.isprintable():
            raise InputError(f"map(tasks, name) takes a short printable name, not {name!r:.60}")
        chunks, held = [], []
        for group, is_full in _grouped(_pages(_items(tasks), brood, labeller)):
            if is_full:
                chunks.append(write_chunk(self._storage, self._folder, name, self._depth, group))
            else:
                held = group
        brood.count += sum(chunk.size for chunk in chunks) + sum(len(page.texts) for page in held)
        brood.chunks += chunks
        brood.pages += ((name, page) for page in held)

    def seal(self, broods: Iterable[Brood]) -> tuple[Chunk, ...]:
        """The chunks of parents that succeeded."""
        chunks: list[Chunk] = []
        by_name: dict[str, list[Page]] = defaultdict(list)
        for brood in broods:
            chunks += brood.chunks
            for name, page in brood.pages:
                by_name[name].append(page)
        for name, pages in by_name.items():
            chunks += (
                write_chunk(self._storage, self._folder, name, self._depth, g) for g, _ in _grouped(pages)
            )
        return tuple(chunks)


def lone_chunk(
    storage: Storage,
    folder: str,
    name: str,
    depth: int,
    items: list[Any],
    pin: Pin | None = None,
    index: int = 0,
) -> Chunk:
    """Tasks that no `map` made."""
    return write_chunk(storage, folder, name, depth, [Page(0, 0, index, _pickled(items), _texts(items))], pin)


def _items(tasks: Iterable[Any]) -> Iterator[Any]:
    if isinstance(tasks, str | bytes) or not (hasattr(tasks, "__iter__") or hasattr(tasks, "__getitem__")):
        raise InputError(f"map takes a list or another iterable of tasks, not one {type(tasks).__name__}")
    pandas = sys.modules.get("pandas")
    frame: Any = tasks
    if pandas and isinstance(tasks, pandas.DataFrame):
        return chain.from_iterable(frame.iloc[at].to_dict("records") for at in _slices(len(frame)))
    if isinstance(tasks, pa.Table | pa.RecordBatch | pa.Array | pa.ChunkedArray):
        return chain.from_iterable(frame[at].to_pylist() for at in _slices(len(frame)))
    return iter(tasks)


def _slices(size: int) -> Iterator[slice]:
    return (slice(start, start + _PAGE_ITEMS) for start in range(0, size, _PAGE_ITEMS))


def _pages(items: Iterator[Any], brood: Brood, labeller: Labeller | None) -> Iterator[Page]:
    """Pages grow from a few items, so that large payloads are never many in memory."""
    index, size = brood.count, 4
    while page := list(islice(items, size)):
        pickled = _pickled(page)
        labels: list[Mapping[str, str]] | None = None
        if labeller:
            labels = [as_text(labeller(item) or {}) for item in page]
        yield Page(brood.parent_id, brood.place, index, pickled, _texts(page), labels)
        index += len(page)
        size = max(1, min(size * 8, _PAGE_ITEMS, _PAGE_BYTES * len(page) // len(pickled)))


def _grouped(pages: Iterable[Page]) -> Iterator[tuple[list[Page], bool]]:
    """A chunk's worth at a time, and whether that filled it."""
    group: list[Page] = []
    items = size = 0
    for page in pages:
        if group and (items + len(page.texts) > CHUNK_SIZE or size > _CHUNK_BYTES):
            yield group, True
            group, items, size = [], 0, 0
        group.append(page)
        items, size = items + len(page.texts), size + len(page.pickled)
    if group:
        yield group, False


def _pickled(items: list[Any]) -> bytes:
    try:
        return pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
    except Exception:
        pass  # Lambdas, and classes from a script or a notebook, take the slower pickler.
    try:
        return bytes(cloudpickle.dumps(items))
    except Exception as error:
        raise InputError(
            f"a task given to map cannot be pickled ({describe(error)}); "
            "pass plain data, and open files and connections in process"
        ) from None


def _texts(items: Sequence[Any]) -> list[str]:
    texts = list(map(str, items))
    if max(map(len, texts)) > TEXT_LIMIT:
        return [text if len(text) <= TEXT_LIMIT else f"{text[: TEXT_LIMIT - 1]}…" for text in texts]
    return texts


def unpickle(table: pa.Table, positions: npt.NDArray[np.intp]) -> list[Any]:
    """Fresh copies every time, so that a retry never sees what an attempt did to its payload."""
    pages = table["page"].chunk(0)
    starts = np.flatnonzero(pages.is_valid().to_numpy(zero_copy_only=False))
    cuts = np.searchsorted(positions, [*starts, len(table)])
    payloads: list[Any] = []
    for number in np.flatnonzero(np.diff(cuts)):
        start = starts[number]
        items = pickle.loads(pages[start].as_buffer())
        wanted = positions[cuts[number] : cuts[number + 1]] - start
        payloads += items if len(wanted) == len(items) else [items[each] for each in wanted.tolist()]
    return payloads


def place_of(table: pa.Table, position: int) -> int:
    """A hash of the path from the root to one task, which no retry or recovery changes."""
    path = f"{table['place'][position]}/{table['index'][position]}".encode()
    return int.from_bytes(hashlib.blake2b(path, digest_size=8).digest(), signed=True)


class _Canonical(pickle.Pickler):
    def persistent_id(self, thing: Any) -> Any:
        # A set's order and a pickled class's bytes differ from one process to the next.
        if isinstance(thing, set | frozenset):
            return sorted(map(digest, thing))
        return thing.__qualname__ if callable(thing) and hasattr(thing, "__qualname__") else None


def digest(payload: Any) -> bytes:
    buffer = io.BytesIO()
    _Canonical(buffer, 4).dump(payload)
    return hashlib.blake2b(buffer.getvalue(), digest_size=16).digest()
