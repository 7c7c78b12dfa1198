"""The workflow of the cache's benchmark."""

import rayflow as rf


@rf.step
def items(count: int, folder: str | None):
    return [f"{folder}/{n % 1000}/{n}.txt" for n in range(count)] if folder else range(count)


@rf.step
def no_op(item):
    return None


@rf.workflow
def mapped(count: int, cache: bool, folder: str | None = None):
    no_op.options(cache=cache).map(items(count, folder))
