"""Counts, durations and errors for each file of the ledger. A file never changes, so these are cached."""

import math
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from queue import LifoQueue
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from rayflow.model.fanout import Segment
from rayflow.model.secret_masking import Masker
from rayflow.model.status import SubtaskStatus
from rayflow.queries.error_groups import Tally
from rayflow.queries.failure_causes import tally_file
from rayflow.store import ledger
from rayflow.store.arrow_io import numbers, numpy_of
from rayflow.store.storage import Storage

BINS_PER_DECADE = 20
BINS = 12 * BINS_PER_DECADE
"""Bin `b` begins at `10 ** (b / BINS_PER_DECADE)` microseconds."""
RECENT_SECONDS = 20

_CACHED_FILES = 8192
_MISSING = numbers(np.array([-1]))[0]


@dataclass(frozen=True, slots=True)
class NodeStats:
    """The subtasks of one name that ended on one node. Times are seconds since the epoch."""

    name: str
    node: str
    host: str
    statuses: Mapping[str, int]
    span: tuple[float, float] | None
    """From the first start to the last end. None if none of them was seen to run."""
    finished: int
    """How many ran to their own end. Only those count in a rate."""
    recent: Mapping[int, int]
    """How many of those ended in each of the file's last seconds."""


@dataclass(frozen=True, slots=True)
class Durations:
    """Of some subtasks, in seconds."""

    bins: npt.NDArray[np.int64]
    """The count in each."""
    least: float
    most: float

    def __add__(self, other: "Durations") -> "Durations":
        return Durations(self.bins + other.bins, min(self.least, other.least), max(self.most, other.most))


NO_DURATIONS = Durations(np.zeros(BINS, np.int64), math.inf, 0.0)


@dataclass(frozen=True, slots=True)
class SegmentStats:
    round: int
    by_node: Sequence[NodeStats]
    durations: Mapping[str, Durations]
    """By name."""
    slowest: tuple[float, int] | None
    """The slowest subtask's seconds and id."""
    errors: Tally


def read_stats(storage: Storage, segment: Segment, round_: int, masker: Masker) -> SegmentStats:
    columns = ["id", "name", "status", "node", "host", "started_at", "duration_us"]
    table = ledger.read_segment(storage, segment, round_, columns).unify_dictionaries().combine_chunks()
    if not len(table):
        return SegmentStats(segment.round, (), {}, None, {})
    names, name_codes = _dictionary_codes(table["name"])
    nodes, node_codes = _dictionary_codes(table["node"])
    hosts, host_codes = _dictionary_codes(table["host"])
    statuses, status_codes = _dictionary_codes(table["status"])
    micros = _numbers(table["duration_us"])
    starts = _numbers(table["started_at"].cast(pa.int64())) / 1e6
    ends, is_timed = starts + micros / 1e6, (micros >= 0) & (starts >= 0)
    bins = np.minimum(np.log10(np.maximum(micros, 1)) * BINS_PER_DECADE, BINS - 1).astype(np.intp)
    is_killed = np.array([each == SubtaskStatus.KILLED for each in statuses])[status_codes]

    pairs = name_codes * len(nodes) + node_codes
    order, horizon = np.argsort(pairs, kind="stable"), ends.max() - RECENT_SECONDS - 1
    by_node, durations = [], dict[str, Durations]()
    for rows in np.split(order, np.flatnonzero(np.diff(pairs[order])) + 1):
        first, timed = rows[0], rows[is_timed[rows]]
        name, ended = names[name_codes[first]], ends[timed[~is_killed[timed]]]
        counts = np.bincount(status_codes[rows], minlength=len(statuses)).tolist()
        seconds, per_second = np.unique(ended[ended > horizon].astype(np.int64), return_counts=True)
        by_node.append(
            NodeStats(
                name,
                nodes[node_codes[first]],
                hosts[host_codes[first]],
                {status: count for status, count in zip(statuses, counts, strict=True) if count},
                (float(starts[timed].min()), float(ends[timed].max())) if len(timed) else None,
                len(ended),
                dict(zip(seconds.tolist(), per_second.tolist(), strict=True)),
            )
        )
        if len(timed):
            least, most = float(micros[timed].min()) / 1e6, float(micros[timed].max()) / 1e6
            more = Durations(np.bincount(bins[timed], minlength=BINS), least, most)
            durations[name] = durations.get(name, NO_DURATIONS) + more
    at = int(micros.argmax())
    slowest = (float(micros[at]) / 1e6, table["id"][at].as_py()) if is_timed[at] else None
    errors = tally_file(storage, segment, masker) if segment.has_failures_in(round_) else {}
    return SegmentStats(segment.round, by_node, durations, slowest, errors)


def _dictionary_codes(column: pa.ChunkedArray) -> tuple[list[str], npt.NDArray[np.int64]]:
    """A column's texts, and each row's place among them. Null is the empty text."""
    array = column.chunk(0)
    texts = [*array.dictionary.to_pylist(), ""]
    return texts, _numbers(array.indices.cast(pa.int64())) % len(texts)


def _numbers(column: Any) -> npt.NDArray[np.int64]:
    """The column as integers, with -1 for null."""
    return numpy_of(pc.coalesce(column, _MISSING))


class SegmentStatsCache:
    """Reads files on a background thread, so that a page about a huge ledger can show a part of it."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._known: OrderedDict[tuple[str, frozenset[str] | None], Future[SegmentStats]] = OrderedDict()
        # The page that was asked for last is the one that somebody is looking at.
        self._wanted: LifoQueue[tuple[Segment, int, Masker, Future[SegmentStats]]] = LifoQueue()
        self._lock = threading.Lock()
        threading.Thread(target=self._read, name="rayflow-ledger-stats", daemon=True).start()

    def of(
        self, segments: Sequence[Segment], round_: int, masker: Masker, timeout: float | None
    ) -> list[SegmentStats]:
        """The stats that are ready within `timeout` seconds. A file that a merge has removed is left out."""
        futures = {}
        with self._lock:
            for segment in segments:
                # Its errors count only in their own round, and a new secret changes how they read.
                key = (segment.key, masker.secrets if segment.has_failures_in(round_) else None)
                if key not in self._known:
                    self._known[key] = Future()
                    self._wanted.put((segment, round_, masker, self._known[key]))
                self._known.move_to_end(key)
                futures[key] = self._known[key]
            while len(self._known) > max(_CACHED_FILES, len(futures)):
                self._known.popitem(last=False)
        done = wait(futures.values(), timeout).done
        errors = {key: error for key, each in futures.items() if each in done and (error := each.exception())}
        with self._lock:
            for key in errors:
                self._known.pop(key, None)
        for error in (each for each in errors.values() if not isinstance(each, FileNotFoundError)):
            raise error
        return [future.result() for key, future in futures.items() if future in done and key not in errors]

    def _read(self) -> None:
        while True:
            segment, round_, masker, future = self._wanted.get()
            try:
                future.set_result(read_stats(self._storage, segment, round_, masker))
            except Exception as error:
                future.set_exception(error)
