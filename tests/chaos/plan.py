"""Which faults strike, in which order. They come in rounds, and those of a round overlap."""

import itertools
import random
from dataclasses import dataclass

WEIGHTS = {
    "worker": 20,
    "runner": 9,
    "gateway": 8,
    "node": 5,
    "cluster": 1,
    "postgres": 5,
    "disk": 6,
    "damage": 9,
    "delay": 7,
    "node-cut": 8,
    "host-cut": 4,
    "database-cut": 7,
    "frozen-worker": 8,
    "frozen-runner": 4,
    "frozen-gateway": 4,
}
NEED_POSTGRES = {"postgres", "database-cut"}
_SIZES = (1, 3, 5, 7, 9, 11)
_ONCE_A_ROUND = {"cluster", "postgres", "disk", "damage", "delay"}
_CUT_NODES = {"node-cut", "host-cut"}


@dataclass(frozen=True)
class Fault:
    number: int
    kind: str
    start: float
    """Seconds into its round."""
    is_long: bool
    """Whether a cut or a freeze outlasts a lease."""
    is_silent: bool
    """Whether a cut drops packets, or refuses them."""
    seed: float


def _may_join(kind, others):
    """Nothing can end the programs of a worker that is frozen on a node which is out of reach."""
    together = {kind, *others}
    if "frozen-worker" in together and together & _CUT_NODES:
        return False
    return not (kind in _ONCE_A_ROUND and kind in others)


class Plan:
    """Every kind comes once before any comes twice. Cuts and freezes take their forms in turn."""

    def __init__(self, count, seed, kinds):
        self._chance = chance = random.Random(seed)
        self._waiting = chance.sample(kinds, len(kinds))[:count]
        self._waiting += chance.choices(kinds, [WEIGHTS[k] for k in kinds], k=count - len(self._waiting))
        self._numbers, self._turns = (
            itertools.count(1),
            {"cut": itertools.count(), "frozen": itertools.count()},
        )

    def __iter__(self):
        """The faults of each round."""
        while self._waiting:
            chosen, size = [], self._chance.choice(_SIZES)
            for kind in self._waiting[: 2 * size]:
                if len(chosen) < size and _may_join(kind, chosen):
                    chosen.append(kind)
                    self._waiting.remove(kind)
            yield [self._fault(kind, len(chosen) * bool(at)) for at, kind in enumerate(chosen)]

    def put_back(self, fault):
        """For one that found nothing to strike."""
        self._waiting.insert(0, fault.kind)

    def _fault(self, kind, latest_start):
        turn = sum(next(self._turns[family]) for family in self._turns.keys() & kind.split("-"))
        start, seed = self._chance.uniform(0, latest_start), self._chance.random()
        return Fault(next(self._numbers), kind, start, turn % 2 == 0, turn % 4 in (0, 3), seed)
