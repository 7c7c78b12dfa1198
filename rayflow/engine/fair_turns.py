"""Whose work goes next when more waits than fits: the best rank first, and within a rank each app in turn."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

Lane = tuple[str, int]
"""An app, and a `RunSpec.rank`."""
Key = tuple[str, str]
"""A run's id, and the name of one of its actions."""


def admit(queued: Mapping[Lane, int], waiting: Mapping[Lane, int], backlog: int) -> Counter[Lane]:
    """How many queued runs of each lane a runner takes, when it has `waiting` runs that cannot go on yet.

    Each lane is sure of an equal part of the backlog, so that no burst can keep another app's run out.
    """
    share = max(1, backlog // len(queued.keys() | waiting.keys())) if queued else 0
    room, taken = backlog - sum(waiting.values()), Counter[Lane]()
    for lane, count in queued.items():
        taken[lane] = max(0, min(count, share - waiting.get(lane, 0)))
    for lane in sorted(queued, key=lambda each: each[1]):
        taken[lane] += max(0, min(queued[lane] - taken[lane], room - taken.total()))
    return +taken


@dataclass(frozen=True, slots=True)
class Waiting:
    """Tasks of one action that wait for a worker."""

    key: Key
    lane: Lane
    size: float
    """What each takes of the room."""
    count: int = 1


def choose(
    waiting: Iterable[Waiting], room: float, in_use: Mapping[str, float], began_at: Mapping[str, float]
) -> Counter[Key] | None:
    """How many tasks of each go to Ray now. None if all may, as when they fit or are all of one lane.

    It is enough to fill the room, and at least one. An app that uses less goes first, and then the one whose
    last task began longest ago. `waiting` has the oldest first.
    """
    queues: dict[Lane, deque[Waiting]] = defaultdict(deque)
    for each in waiting:
        queues[each.lane].append(each)
    if len(queues) < 2:
        return None
    used, chosen = defaultdict(float, in_use), Counter[Key]()
    while queues and (room > 1e-6 or not chosen):
        lane = min(queues, key=lambda each: (each[1], used[each[0]], began_at.get(each[0], 0)))
        chosen[(first := queues[lane][0]).key] += 1
        room, used[lane[0]] = room - first.size, used[lane[0]] + first.size
        if chosen[first.key] == first.count:
            queues[lane].popleft()
        if not queues[lane]:
            del queues[lane]
    return chosen if queues else None
