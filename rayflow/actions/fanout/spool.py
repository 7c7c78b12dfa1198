"""Writes the items that `map` is given to chunk files, and reads them back as payloads."""

import gc
import hashlib
import io
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile
from types import FunctionType
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from rayflow import limits
from rayflow.actions.fanout.plain_records import PlainRecords
from rayflow.authoring import attempt_secrets, class_fields, unpickling
from rayflow.authoring.attempt_secrets import masked
from rayflow.authoring.copies import copy_of
from rayflow.authoring.items import each_item
from rayflow.authoring.pickling import ValuePickler
from rayflow.authoring.references import as_text, describe
from rayflow.model.errors import InputError
from rayflow.model.fanout import CHUNK_SIZE, TEXT_LIMIT, Chunk, ChunkState, Pin, short_text
from rayflow.model.secret_detection import hints_at_secrets, secrets_in_output
from rayflow.model.secret_masking import Masker
from rayflow.store.arrow_io import numbers, numpy_of
from rayflow.store.payloads import Page, as_texts, positions_in, read_chunk, write_chunk
from rayflow.store.storage import Storage

Labeller = Callable[[Any], Mapping[str, Any] | None]

_MOST_LEARNT = 200
"""Each of a million payloads can have a password of its own. Past this many, only its preview is masked."""
_PAGE_ITEMS = 4096
_PAGE_BYTES = 2**18
_CHUNK_BYTES = 2**23
_WRITERS = 2
_MAX_NAME = 200
_MASKED = 2**14
"""Of a long text, more than enough to hold any secret that begins in the part that is shown."""
_BINARY, _BINARY_SHOWN = (bytes, bytearray), 1024


@dataclass(slots=True)
class PendingChildren:
    """One parent's children so far. Only full chunks are written: the rest can share one with others."""

    parent_id: int
    place: int
    count: int = 0
    size: int = 0
    """The bytes of their pickles."""
    chunks: list[Chunk] = field(default_factory=list)
    pages: list[tuple[str, Page]] = field(default_factory=list)


class Spool:
    def __init__(self, storage: Storage, folder: str, depth: int) -> None:
        self._storage, self._folder, self._depth = storage, folder, depth

    def add(
        self,
        pending: PendingChildren,
        items: Iterable[Any],
        name: str,
        labeller: Labeller | None,
        is_killed: Callable[[], bool],
        *,
        are_copies: bool = False,
    ) -> None:
        """Adds all the items or, if anything raises, none. The children of a killed parent never count.

        With `are_copies`, taking an item is known not to change an earlier one.
        """
        if not isinstance(name, str) or not 0 < len(name) <= _MAX_NAME or not name.isprintable():
            raise InputError(f"map(tasks, name) takes a short printable name, not {name!r:.60}")
        may_change = isinstance(items, Iterator) and not are_copies
        given = items if isinstance(items, Iterator | range) else each_item(items)
        pages = takewhile(lambda _: not is_killed(), _pages(given, may_change, pending, labeller))
        chunks, held = self._write_full(name, pages)
        pending.count += sum(chunk.size for chunk in chunks) + sum(len(page.texts) for page in held)
        pending.chunks += chunks
        pending.pages += ((name, page) for page in held)

    def _write_full(self, name: str, pages: Iterator[Page]) -> tuple[list[Chunk], list[Page]]:
        """Writes full chunks on threads while the next items are made. Also returns the pages left over."""
        held: list[Page] = []
        writes: list[Future[Chunk]] = []
        with ThreadPoolExecutor(_WRITERS, "rayflow-spool") as pool:
            for group, is_full in _grouped(pages):
                if not is_full:
                    held = group
                    break
                writes.append(pool.submit(write_chunk, self._storage, self._folder, name, self._depth, group))
                is_large = sum(len(page.pickled) for page in group) > _CHUNK_BYTES
                for write in writes[-1:] if is_large else writes[-_WRITERS - 1 : -_WRITERS]:
                    write.result()  # So that little waits in memory.
        return [write.result() for write in writes], held

    def flush(self, children: Iterable[PendingChildren]) -> tuple[Chunk, ...]:
        """Writes the remaining children of parents that succeeded, and returns all their chunks."""
        chunks: list[Chunk] = []
        by_name: dict[str, list[Page]] = defaultdict(list)
        for pending in children:
            chunks += pending.chunks
            for name, page in pending.pages:
                by_name[name].append(page)
        for name, pages in by_name.items():
            chunks += (
                write_chunk(self._storage, self._folder, name, self._depth, g) for g, _ in _grouped(pages)
            )
        return tuple(chunks)


def initial_chunk(
    storage: Storage,
    folder: str,
    name: str,
    depth: int,
    items: list[Any],
    pin: Pin | None = None,
    index: int = 0,
) -> Chunk:
    """Writes a fan-out's first subtasks, which have no parent."""
    return write_chunk(storage, folder, name, depth, [Page(0, 0, index, *_packed(items))], pin)


def _pages(
    items: Iterator[Any] | range, may_change: bool, pending: PendingChildren, labeller: Labeller | None
) -> Iterator[Page]:
    """Pages grow from a few items, so that large payloads are never many in memory."""
    done, size, most = 0, 4, limits.current()
    while page := items[done : done + size] if isinstance(items, range) else _taken(items, size, may_change):
        pickled, texts = _packed(page)
        pending.size += len(pickled)
        if pending.count + done + len(page) > most.subtasks:
            raise InputError(limits.exceeded("subtasks", "map was given more than {} items"))
        if pending.size > most.payloads:
            raise InputError(limits.exceeded("payloads", "the items given to map take more than {}"))
        labels = [_labels(labeller(item)) for item in page] if labeller else None
        yield Page(pending.parent_id, pending.place, pending.count + done, pickled, texts, labels)
        done += len(page)
        size = max(1, min(size * 8, _PAGE_ITEMS, _PAGE_BYTES * len(page) // len(pickled)))


def _taken(items: Iterator[Any], size: int, may_change: bool) -> list[Any] | PlainRecords:
    """The next items as they are when each is given: a generator may change what it has yielded."""
    rest = islice(items, size)
    first, kept = list(islice(rest, 1)), []
    if first and (records := PlainRecords.like(first[0])) is not None:
        if not (first := records.take_from(first) or records.take_from(rest)):
            return records
        kept = list(records)
    return [*kept, *(map(copy_of, chain(first, rest)) if may_change else chain(first, rest))]


def _labels(given: Any) -> Mapping[str, str]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"labels returned {type(given).__name__}, not a dict or None")
    return {name: short_text(masked(value)) for name, value in as_text(given or {}).items()}


def _grouped(pages: Iterable[Page]) -> Iterator[tuple[list[Page], bool]]:
    """Groups pages into chunks, and yields each group with whether it is full."""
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


def _packed(items: Sequence[Any] | PlainRecords) -> tuple[bytes, list[str] | pa.Array]:
    """A page's pickle, and what a listing shows of each item."""
    pickled = _pickled(((), items))
    masker = attempt.masker if (attempt := attempt_secrets.current()) else Masker()
    if isinstance(items, PlainRecords):
        return pickled, _previews_of_records(items, masker)
    kinds = {int} if isinstance(items, range) else set(map(type, items))
    if kinds == {int} and not any(each.isdigit() for each in masker.secrets):
        with suppress(OverflowError):
            return pickled, numbers(_integers(items))
    return pickled, previews(items)


def _integers(items: Sequence[int]) -> npt.NDArray[np.int64]:
    if isinstance(items, range) and max(abs(items[0]), abs(items[-1])) < 2**62:
        return np.arange(len(items), dtype=np.int64) * items.step + items.start
    return np.fromiter(items, np.int64, len(items))


def _previews_of_records(records: PlainRecords, masker: Masker) -> list[str] | pa.Array:
    if (shown := records.previews()) is None:
        return previews(records)
    may_have_secret = masker.knows_secrets or hints_at_secrets(shown.words) or masker.spans(shown.words)
    if may_have_secret or shown.longest > TEXT_LIMIT:
        return previews(as_texts(shown.parts).to_pylist())
    return shown.parts


def previews(items: Iterable[Any]) -> list[str]:
    """What a listing shows of each item. It is masked before it is cut."""
    masker = attempt.masker if (attempt := attempt_secrets.current()) else Masker()
    texts = [str(_without_bulk(each) if type(each) in _BINARY else each) for each in items]
    if found := secrets_in_output(whole := "\n".join(texts)):
        if attempt:
            attempt.learn(sorted(found - attempt.of_run)[: max(0, _MOST_LEARNT - len(attempt.of_run))])
        masker = Masker(known=masker.secrets | found)
    if max(map(len, texts)) > _MASKED:
        whole = "\n".join(texts := [each[:_MASKED] for each in texts])
    if masker.spans(whole):
        texts = list(map(masker.text, texts))
    return list(map(short_text, texts)) if max(map(len, texts)) > TEXT_LIMIT else texts


def _without_bulk(data: bytes | bytearray) -> bytes | bytearray:
    """Only the start of what is no text, such as an image. Searching the rest finds secrets by chance."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return data[:_BINARY_SHOWN]
    return data


class _ByName(pickle.Pickler):
    """Faster than cloudpickle, for payloads whose classes any worker can import."""

    def reducer_override(self, thing: Any) -> Any:
        if not isinstance(thing, type | FunctionType):
            return NotImplemented
        if thing.__module__ == "__main__":
            raise pickle.PicklingError
        return class_fields.reduce_class(thing) if isinstance(thing, type) else NotImplemented


def _pickled(items: Any) -> bytes:
    with suppress(Exception):  # Lambdas, and classes from a script or a notebook, go by value.
        _ByName(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(items)
        return file.getvalue()
    try:
        ValuePickler(file := io.BytesIO()).dump(items)
    except Exception as error:
        raise InputError(
            f"a task given to map cannot be pickled ({describe(error)}); "
            "pass plain data, and open files and connections in process"
        ) from None
    return file.getvalue()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A batch's new objects are no garbage, but would have the whole heap searched over and over."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def unpickle(table: pa.Table, positions: npt.NDArray[np.intp]) -> list[Any]:
    """Fresh copies every time, so that a retry never sees what an attempt did to its payload."""
    pages = table["page"].chunk(0)
    starts = np.flatnonzero(numpy_of(pages.is_valid()))
    cuts = np.searchsorted(positions, [*starts, len(table)])
    payloads: list[Any] = []
    for number in np.flatnonzero(np.diff(cuts)):
        start = starts[number]
        sampled, items = unpickling.loads(pages[start].as_buffer())
        for kind, fields in sampled:  # Only older pages list any. In newer ones each class checks itself.
            class_fields.check_fields(kind, fields)
        wanted = positions[cuts[number] : cuts[number + 1]] - start
        payloads += items if len(wanted) == len(items) else [items[each] for each in wanted.tolist()]
    return payloads


def check_payloads(storage: Storage, chunks: Iterable[ChunkState]) -> None:
    """Raises unless this code can unpickle every subtask that a rerun would open."""
    for state in (each for each in chunks if not each.chunk.origin):
        table = read_chunk(storage, state.chunk.key)
        try:
            unpickle(table, positions_in(state.unfinished))
        except Exception as error:
            raise unreadable_error(state.chunk, error) from None


def unreadable_error(chunk: Chunk, error: Exception) -> InputError:
    return InputError(f"the '{chunk.name}' subtasks do not fit this code: {describe(error)}")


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
