"""Reads saved values back, on a worker or in the process that asks for a run's result."""

from collections.abc import Callable
from functools import partial, reduce
from operator import getitem
from typing import Any

from rayflow.actions import pickle_parts
from rayflow.actions.steps.large_list import LargeList
from rayflow.actions.steps.map_pages import Pages
from rayflow.authoring import serialization
from rayflow.authoring.serialization import Serialized
from rayflow.store import checksums, values

_ONE_LIST, ALL_LISTS = 2**26, 2**28
"""Bytes up to which the results of one map, and of all that a step is given, are read whole."""


class ValueReader:
    """Follows the links in saved values."""

    def __init__(
        self,
        read: Callable[..., bytes],
        room: int = ALL_LISTS,
        load_dataset: Callable[[Any], Any] | None = None,
    ) -> None:
        self.read = read
        """As `Storage.read`."""
        self._room, self._load_dataset = room, load_dataset or self._as_table
        self.gave_large_list = False

    def load(self, folder: str) -> Any:
        return serialization.deserialize(Serialized(*values.load(self.read, folder)), self.follow)

    def follow(self, kind: str, *address: Any) -> Any:
        if kind == "results":
            return self._results(Pages(self.read, self.follow, *address))
        if kind == "rows":
            from rayflow.authoring.results import Results

            return Results(address[0], partial(checksums.load_parquet, self.read))
        if kind == "parts":
            return pickle_parts.opened(self.read, *address)
        if kind == "dataset":
            return self._load_dataset(*address)
        source, path = address
        if kind == "small":
            return reduce(getitem, path, serialization.deserialize(Serialized(source), self.follow))
        return reduce(getitem, path, self.load(source))

    def _as_table(self, keys: tuple[str, ...]) -> Any:
        """A Ray Dataset, where there may be no Ray to use one."""
        import pyarrow as pa

        from rayflow.store.arrow_io import read_as_written

        parts = [read_as_written(checksums.load_parquet(self.read, key)) for key in keys]
        return pa.concat_tables(parts, promote_options="permissive") if parts else pa.table({})

    def _results(self, pages: Pages) -> Any:
        if (size := pages.size_within(min(self._room, _ONE_LIST))) is None:
            self.gave_large_list = True
            return LargeList(pages)
        self._room -= size
        return list(pages)


class EagerValueReader(ValueReader):
    """Gives the results of a map as a list, whatever their size."""

    def _results(self, pages: Pages) -> Any:
        return list(pages)
