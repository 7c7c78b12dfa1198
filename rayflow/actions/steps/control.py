"""The two tasks of a Python workflow that call no function of the user's: a switch, and the return."""

from dataclasses import dataclass
from typing import Any

from rayflow.actions.context import ActionContext
from rayflow.actions.steps.inputs import Inputs, routes_of
from rayflow.actions.steps.large_list import by_link
from rayflow.actions.steps.value_reader import EagerValueReader
from rayflow.actions.usercode import running_users_code
from rayflow.authoring import serialization
from rayflow.authoring.branching import choose
from rayflow.model.graph import Decision
from rayflow.model.outcome import Chose, Outcome, Succeeded
from rayflow.model.values import MAX_DATA_BYTES, as_json
from rayflow.store import values
from rayflow.store.storage import Storage


def switch(ctx: ActionContext) -> Outcome:
    decision = ctx.spec.workflow.nodes[ctx.action.name]
    assert isinstance(decision, Decision)
    with running_users_code(ctx):
        return Chose(routes_of(decision)[choose(*Inputs(ctx).call())])


def gather(ctx: ActionContext) -> Outcome:
    """Saves what the body returned, with a link in the place of each value that has a file."""
    storage, folder = ctx.storage, values.result_folder(ctx.run_id)
    with running_users_code(ctx):
        packed = serialization.serialize(_AddressInputs(ctx, lazily=True).call(), by_link)
        values.save(storage, folder, packed.pickled, packed.tables)
        try:
            return Succeeded(result=as_json(EagerValueReader(_LimitedStorage(storage).read).load(folder)))
        except _TooLargeError:
            return Succeeded()


@dataclass(frozen=True, eq=False)
class _Address:
    kind: str
    source: str | bytes
    """The folder of a "saved" value, or the pickle of a "small" one."""
    path: tuple[Any, ...] = ()

    def __getitem__(self, key: Any) -> "_Address":
        return _Address(self.kind, self.source, (*self.path, key))

    def __reduce__(self) -> Any:
        return serialization.link, (self.kind, self.source, self.path)


class _AddressInputs(Inputs):
    def _small(self, pickled: bytes) -> Any:
        return _Address("small", pickled)

    def _saved(self, folder: str, name: str) -> Any:
        return _Address("saved", folder)

    def _part(self, value: Any, path: tuple[Any, ...]) -> Any:
        """Checks that the part exists, so that a bad key fails the run and not a reader of its result."""
        path = tuple(self._real(key) for key in path)
        super()._part(self._real(value) if path else value, path)
        return super()._part(value, path)

    def _real(self, value: Any) -> Any:
        return self.reader.follow(value.kind, value.source, value.path) if type(value) is _Address else value


class _TooLargeError(Exception):
    """The result is not shown as JSON."""


class _LimitedStorage:
    """Raises `_TooLargeError` for a table, and past the size that a JSON result may have."""

    def __init__(self, storage: Storage) -> None:
        self._storage, self._left = storage, MAX_DATA_BYTES

    def read(self, key: str, offset: int = 0, size: int | None = None) -> bytes:
        if key.endswith((".arrow", ".parquet")):
            raise _TooLargeError
        data = self._storage.read(key, offset, self._left + 1 if size is None else min(size, self._left + 1))
        self._left -= len(data)
        if self._left < 0:
            raise _TooLargeError
        return data
