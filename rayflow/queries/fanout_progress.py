"""How far a fan-out has come, by task name and by node, from its ledger and its unfinished subtasks."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

from rayflow.model.status import SubtaskStatus
from rayflow.queries.failure_causes import causes_of
from rayflow.queries.saved_fan_outs import SavedFanOut
from rayflow.queries.segment_stats import (
    BINS_PER_DECADE,
    NO_DURATIONS,
    RECENT_SECONDS,
    Durations,
    NodeStats,
    SegmentStats,
    SegmentStatsCache,
)

_MOST_ROWS = 200
_MOST_CAUSES = 20
_MOST_RUNNING = 10
_MOST_BARS = 48


@dataclass
class _Totals:
    host: str = ""
    statuses: Counter[str] = field(default_factory=Counter)
    spans: dict[int, tuple[float, float]] = field(default_factory=dict)
    """First start and last end by round, so that the pause before a rerun does not lower the rate."""
    finished: int = 0
    recent: int = 0

    def add(self, on_node: NodeStats, round_: int, now: float) -> None:
        self.statuses.update(on_node.statuses)
        self.finished += on_node.finished
        if span := on_node.span:
            first, last = self.spans.get(round_, span)
            self.spans[round_] = (min(first, span[0]), max(last, span[1]))
            if span[1] >= (cut := int(now - RECENT_SECONDS)):
                self.recent += sum(count for second, count in on_node.recent.items() if second >= cut)

    def rate(self, now: float, *, is_live: bool) -> float | None:
        """Subtasks a second: the recent rate while running, if ten have ended lately, or else the average."""
        if not self.finished:
            return None
        first, last = self.spans[max(self.spans)]
        if is_live and self.recent >= 10:
            return self.recent / max(now - max(first, int(now - RECENT_SECONDS)), 1e-3)
        seconds = sum(end - start for start, end in self.spans.values()) + is_live * max(now - last, 0)
        return self.finished / max(seconds, 1e-6)

    def view(self, now: float, *, is_live: bool) -> dict[str, Any]:
        left = self.statuses[SubtaskStatus.PENDING] + self.statuses[SubtaskStatus.RUNNING]
        rate = self.rate(now, is_live=is_live)
        return {
            **{status.lower(): self.statuses[status] for status in SubtaskStatus},
            "total": self.statuses.total(),
            "rate": rate,
            "seconds_left": left / rate if is_live and left and rate else None,
        }


def progress(
    cache: SegmentStatsCache, fan_out: SavedFanOut, now: float, timeout: float | None
) -> dict[str, Any]:
    """The figures of a fan-out's page. `read` is the fraction of the ledger that they cover so far."""
    saved, is_live = fan_out.saved, not (fan_out.has_stopped or fan_out.is_held)
    known = cache.of(saved.added, saved.state.round, fan_out.masker, timeout)
    whole, names, nodes = _Totals(), defaultdict[str, _Totals](_Totals), defaultdict[str, _Totals](_Totals)
    durations = defaultdict[str, Durations](lambda: NO_DURATIONS)
    for stats in known:
        for on_node in stats.by_node:
            nodes[on_node.node].host = on_node.host
            for group in (whole, names[on_node.name], nodes[on_node.node]):
                group.add(on_node, stats.round, now)
        for name, more in stats.durations.items():
            durations[name] += more
    running = _add_open(fan_out, whole, names, nodes)
    read = len(known) / len(saved.added) if saved.added else 1.0
    overall = whole.view(now, is_live=is_live)
    by_name = [
        {
            "name": fan_out.masker.text(name),
            **group.view(now, is_live=is_live and _is_open(group)),
            "median": _quantile(durations[name], 0.5),
            "p99": _quantile(durations[name], 0.99),
        }
        for name, group in _largest(names)
    ]
    by_node = [{"node": n, "host": g.host, **g.view(now, is_live=is_live)} for n, g in _largest(nodes) if n]
    if not any(state.chunk.pin for state in saved.chunks):
        # Only a broadcast's parts belong to a node before they start. Other work is shared to the end.
        for view in by_node:
            is_busy = view["running"] or nodes[view["node"]].recent
            view["seconds_left"] = overall["seconds_left"] if is_busy else None
    everything = sum(durations.values(), NO_DURATIONS)
    return {
        "read": read,
        "is_live": is_live,
        "rate": overall["rate"],
        "seconds_left": overall["seconds_left"],
        "names": by_name,
        "name_count": len(names),
        "nodes": by_node,
        "running": running,
        "histogram": _histogram(everything.bins),
        "median": _quantile(everything, 0.5),
        "p99": _quantile(everything, 0.99),
        "slowest": max((stats.slowest for stats in known if stats.slowest), default=None),
        **_causes(fan_out, known, whole),
    }


def _add_open(
    fan_out: SavedFanOut, whole: _Totals, names: dict[str, _Totals], nodes: dict[str, _Totals]
) -> list[dict[str, Any]]:
    """Counts the subtasks that have no record, and gives those that have been running for longest."""
    chunks = sorted((s for s in fan_out.saved.chunks if s.chunk.depth), key=lambda s: s.chunk.first_id)
    waiting = SubtaskStatus.KILLED if fan_out.has_stopped else SubtaskStatus.PENDING
    groups = [[whole, names[state.chunk.name]] for state in chunks]
    for state, its_groups in zip(chunks, groups, strict=True):
        if pin := state.chunk.pin:
            nodes[pin.node].host = pin.host
        for group in [*its_groups, nodes[pin.node]] if pin else its_groups:
            group.statuses[waiting] += sum(mask.bit_count() for mask in state.open.values())
    running, firsts = list[dict[str, Any]](), [state.chunk.first_id for state in chunks]
    for subtask, (node, host, since) in () if fan_out.has_stopped else fan_out.saved.running.items():
        if (at := bisect_right(firsts, subtask) - 1) >= 0:
            nodes[node].host = host
            for group in (*groups[at], nodes[node]):
                group.statuses[SubtaskStatus.RUNNING] += 1
                group.statuses[waiting] -= bool(group.statuses[waiting])
            name = fan_out.masker.text(chunks[at].chunk.name)
            running.append({"id": subtask, "name": name, "host": host, "since": since})
    return sorted(running, key=lambda each: each["since"])[:_MOST_RUNNING]


def _is_open(group: _Totals) -> bool:
    return bool(group.statuses[SubtaskStatus.PENDING] or group.statuses[SubtaskStatus.RUNNING])


def _largest(groups: dict[str, _Totals]) -> list[tuple[str, _Totals]]:
    """The largest groups, sorted by host and name, so that rows do not jump as the counts change."""
    largest = sorted(groups.items(), key=lambda entry: -entry[1].statuses.total())[:_MOST_ROWS]
    return sorted(largest, key=lambda entry: (entry[1].host, entry[0]))


def _seconds_at(bin_: float) -> float:
    return float(10 ** (bin_ / BINS_PER_DECADE) / 1e6)


def _quantile(durations: Durations, fraction: float) -> float | None:
    """In seconds: the middle of its bin, and so within 6% of the true value, but never beyond an extreme."""
    if not (total := durations.bins.sum()):
        return None
    middle = _seconds_at(int(np.searchsorted(np.cumsum(durations.bins), fraction * total)) + 0.5)
    return min(max(middle, durations.least), durations.most)


def _histogram(counts: npt.NDArray[np.int64]) -> list[dict[str, Any]]:
    """Bars that cover whole powers of ten, so that each power can be labelled."""
    if not len(used := np.flatnonzero(counts)):
        return []
    first = int(used[0]) // BINS_PER_DECADE * BINS_PER_DECADE
    end = (int(used[-1]) // BINS_PER_DECADE + 1) * BINS_PER_DECADE
    width = next(each for each in (1, 2, 4, 5) if (end - first) / each <= _MOST_BARS)
    return [
        {
            "from": _seconds_at(at),
            "to": _seconds_at(at + width),
            "count": int(counts[at : at + width].sum()),
            "begins_decade": at % BINS_PER_DECADE == 0,
        }
        for at in range(first, end, width)
    ]


def _causes(fan_out: SavedFanOut, known: Sequence[SegmentStats], whole: _Totals) -> dict[str, Any]:
    causes = causes_of(fan_out, (stats.errors for stats in known), _MOST_CAUSES)
    wrong = whole.statuses[SubtaskStatus.FAILED] + whole.statuses[SubtaskStatus.KILLED]
    return {"causes": causes, "other_failures": wrong - sum(cause.group.count for cause in causes)}
