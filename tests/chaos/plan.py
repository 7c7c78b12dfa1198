"""Which faults strike, in which order. They come in rounds, and those of a round overlap."""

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
_SIZES = (1, 2, 4, 6, 8, 10)
_ONCE_A_ROUND = {"cluster", "postgres", "disk", "damage", "delay"}
_CUT_NODES = {"node-cut", "host-cut"}


@dataclass(frozen=True)
class Fault:
    number: int
    kind: str
    is_long: bool
    """Whether a cut or a freeze outlasts a lease."""
    is_silent: bool
    """Whether a cut drops packets, or refuses them."""
    seed: float


def may_join(kind, others):
    """Nothing can end the programs of a worker that is frozen on a node which is out of reach."""
    together = {kind, *others}
    if "frozen-worker" in together and together & _CUT_NODES:
        return False
    return not (kind in _ONCE_A_ROUND and kind in others)


def rounds(count, seed, kinds):
    """Every kind comes once before any comes twice. Cuts and freezes take their forms in turn."""
    chance = random.Random(seed)
    waiting = chance.sample(kinds, len(kinds))[:count]
    waiting += chance.choices(kinds, [WEIGHTS[kind] for kind in kinds], k=count - len(waiting))
    turns, number = {"cut": 0, "frozen": 0}, 0
    while waiting:
        chosen, faults, size = [], [], chance.choice(_SIZES)
        for kind in waiting[: 2 * size]:
            if len(chosen) < size and may_join(kind, chosen):
                chosen.append(kind)
                waiting.remove(kind)
        for kind in chosen:
            turn = 0
            for family in turns.keys() & kind.split("-"):
                turn, turns[family] = turns[family], turns[family] + 1
            faults.append(
                Fault(number := number + 1, kind, turn % 2 == 0, turn % 4 in (0, 3), chance.random())
            )
        yield faults
