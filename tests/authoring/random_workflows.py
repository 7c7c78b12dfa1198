"""Workflows that are drawn from a seed: maps, chains of them, switches, sub-workflows and values of any kind.

While its folder lacks the file `fixed`, some of a workflow's steps and items fail.
"""

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import rayflow as rf


@dataclass
class Box:
    inside: list


def plain(value):
    """Something that `==` can compare, in which a difference of type shows."""
    match value:
        case pd.DataFrame():
            return "frame", value.to_dict("list"), list(map(str, value.dtypes)), list(value.index)
        case pa.Table():
            return "table", value.to_pydict()
        case np.ndarray():
            return "array", value.tolist()
        case rf.Failure():
            return "failure", value.step, value.error, value.type, value.items, bool(value.traceback)
        case Box():
            return "box", plain(value.inside)
        case dict():
            return {key: plain(each) for key, each in value.items()}
        case list() | tuple():
            return type(value).__name__, [plain(each) for each in value]
    return value


def weight(value):
    """A number that nearly any change to the value changes."""
    return sum(at * byte for at, byte in enumerate(repr(plain(value)).encode(), 1)) % 1009


def shaped(kind, n):
    numbers = list(range(n % 7, n % 7 + n % 4 + 1))
    return [
        n,
        numbers,
        {"numbers": numbers, "text": "x" * (n % 400)},
        pd.DataFrame({"n": numbers, "text": list(map(str, numbers))}),
        pa.table({"n": numbers}),
        np.array(numbers),
        Box(numbers),
    ][kind % 7]


def spoil(value):
    """Changes it in place."""
    match value:
        case list():
            spoil(value[0]) if value else None
            value.append(-1)
        case dict():
            value["spoiled"] = len(value)
        case pd.DataFrame():
            value["spoiled"] = len(value.columns)
        case np.ndarray():
            value += 1
        case Box():
            spoil(value.inside)


@rf.step
def work(value, kind, other=None, folder=None, fails_by=0):
    """It fails for one value in `fails_by`: for good, or with a folder until that is fixed."""
    for each in (value, other) if kind % 2 else ():
        spoil(each)
    n = weight([value, other])
    if fails_by and n % fails_by == 0 and not (folder and Path(folder, "fixed").exists()):
        raise ValueError(f"torn at {n}")
    return shaped(kind, n)


@rf.step
def items_of(value, kind):
    row = []
    for n in range(weight(value) % 6):
        row[:] = [n, kind]
        yield row if kind % 2 else shaped(kind + n, n)


@rf.step
def parity(value):
    return weight(value) % 3


class _Body:
    def __init__(self, seed, folder, depth):
        self.random, self.folder, self.depth = random.Random(seed), folder, depth

    def grow(self, values, size):
        values, lists = list(values), []
        for _ in range(size):
            draw = self.random.choice([self.step, self.step, self.map, self.map, self.switch, self.nest])
            values.append(draw(values, lists))
        return values

    def argument(self, values):
        """The body's own constants are changed after they are passed."""
        one, other = self.random.choices(values, k=2)
        constant = shaped(self.random.randrange(7), self.random.randrange(1000))
        self.constant = constant
        return self.random.choice([one, one, values[-1], [one, other], {"a": one}, Box([other]), constant])

    def step(self, values, lists):
        argument, kind = self.argument(values), self.random.randrange(14)
        constant = self.constant
        if self.random.random() < 0.25:
            made = work(argument, kind, fails_by=2).on_error(lambda failure: failure)
        else:
            made = work(argument, kind, self.argument(values), self.folder, self.random.choice([0, 0, 2]))
        spoil(constant)
        return made

    def map(self, values, lists):
        kind, way = self.random.randrange(14), self.random.randrange(5)
        if lists and self.random.random() < 0.6:
            items = self.random.choice(lists)
        else:
            frame = pd.DataFrame({"n": range(kind % 5)})
            items = self.random.choice([range(kind), frame, None, None])
            items = items_of(self.argument(values), kind) if items is None else items
        # An odd kind changes its arguments, which is refused for a fixed one that is large.
        fixed = {"kind": kind, "other": self.random.choice([None, [1], [2] if kind % 2 else values[-1]])}
        if way == 0:
            return work.map(items, **fixed, fails_by=3).on_error(lambda failure: failure)
        step = work.options(tolerance="100%") if way > 2 else work
        made = step.map(items, **fixed, folder=None if way == 4 else self.folder, fails_by=3 * (way > 1))
        lists.append(made)
        return made

    def switch(self, values, lists):
        size, seeds = self.random.randrange(3), [self.random.random() for _ in range(3)]
        zero, one, other = (
            lambda seed=seed: _Body(seed, self.folder, self.depth).grow(values, size // 2 + size % 2)[-1]
            for seed in seeds
        )
        return rf.switch(parity(self.argument(values)), {0: zero, 1: one}, default=other)

    def nest(self, values, lists):
        if self.depth > 1:
            return self.step(values, lists)
        given = self.random.choice([self.argument(values), *lists[-1:]])
        return drawn(self.random.randrange(10**6), self.folder, given, self.depth + 1)


@rf.workflow
def drawn(seed: int, folder: str, given=0, depth: int = 0):
    values = _Body(seed, folder, depth).grow([work(given, seed % 7)], 3 if depth else 8)
    return values[-2:] if depth else values
