"""Reads a step's function and arguments, with the values of earlier steps in the place of their outputs."""

import base64
import sys
from functools import reduce
from operator import getitem
from typing import Any

from rayflow.actions.context import ActionContext
from rayflow.actions.steps.value_reader import ALL_LISTS, ValueReader
from rayflow.authoring import references, scripts, serialization
from rayflow.authoring.failure import Failure
from rayflow.authoring.fingerprints import digest
from rayflow.authoring.graph_builder import SCRIPT
from rayflow.model.element import Element
from rayflow.model.errors import ActionError, DamagedError
from rayflow.model.graph import Action, Decision
from rayflow.model.records import NodeRecord
from rayflow.model.status import ActionStatus
from rayflow.store import values


class Inputs:
    def __init__(self, ctx: ActionContext, *, lazily: bool = False) -> None:
        """With `lazily`, the results of a map are not read until they are used, however few they are."""
        self._ctx = ctx
        self.reader = ValueReader(ctx.storage.read, -1 if lazily else ALL_LISTS, ctx.runner.load_dataset)
        self._values: dict[str, Any] = {}
        self._lazy: Inputs | None = None

    def call(self, part: str = "call") -> Any:
        """Unpickles that part of the action's body. Call it only inside `running_users_code`."""
        body = self._ctx.action.body
        references.load_for_calls(body.attributes["source"], body.attributes["module"], self._ctx.app.folder)
        try:
            return self._read(body.all(part)[0])
        except ActionError:
            raise
        except Exception as error:
            print(references.users_traceback(error), file=sys.stderr)
            problem = references.describe(error)
            raise ActionError(
                type(error).__name__, f"its function or arguments cannot be read: {problem}"
            ) from None

    def script(self) -> bytes | None:
        """What the workflow uses of the script or the notebook that defines it."""
        element = self._ctx.spec.workflow.constants.get(SCRIPT)
        return self._bytes_of(element) if element else None

    def _read(self, element: Element) -> Any:
        return serialization.deserialize(
            serialization.from_bytes(self._bytes_of(element)), self._follow, scripts.ScriptUnpickler
        )

    def _bytes_of(self, element: Element) -> bytes:
        if key := element.attributes.get("key"):
            if not key.endswith(digest(data := self.reader.read(key))):
                raise DamagedError(key)
            return data
        if file := element.attributes.get("file"):
            return (self._ctx.app.folder / file).read_bytes()
        return base64.b64decode(element.text)

    def _follow(self, kind: str, *address: Any) -> Any:
        match kind:
            case "failure":
                return self._failure(*address)
            case "constant":
                return self._read(self._ctx.spec.workflow.constants[address[0]])
            case "script":
                return scripts.lookup(address[0], self.script)
            case "output":
                return self._output(*address)
        return self.reader.follow(kind, *address)

    def _output(self, name: str, path: tuple[Any, ...]) -> Any:
        node = self._ctx.spec.workflow.nodes[name]
        if path and isinstance(node, Action) and node.kind == "map" and type(self) is Inputs:
            if name not in self._values:  # Not all the results are read for the sake of one.
                self._lazy = self._lazy or Inputs(self._ctx, lazily=True)
                return self._part(self._lazy._output(name, ()), path)
        elif name not in self._values:
            self._values[name] = self._value_of(name)
        return self._part(self._values[name], path)

    def _part(self, value: Any, path: tuple[Any, ...]) -> Any:
        try:
            return reduce(getitem, path, value)
        except (LookupError, TypeError) as error:
            raise ActionError(type(error).__name__, references.describe(error)) from None

    def _value_of(self, name: str) -> Any:
        node = self._ctx.spec.workflow.nodes[name]
        if isinstance(node, Decision):
            assert node.chooser
            taken = routes_of(node).index(self._record(name).transition or "")
            # With copies of its own, should the step also be given an output that the branch returns.
            outer, self._values = self._values, {}
            value = self._read(node.chooser.body.all("branch")[taken])
            self._values = outer
            return value
        assert isinstance(node, Action)
        if (handler := node.body.attributes.get("handler")) and self._record(name).status != ActionStatus.OK:
            return self._follow("output", handler, ())
        match node.body.attributes["does"]:
            case "step" if text := self._ctx.runner.small_value(name):
                return self._small(values.from_text(text, name))
            case "step" | "map":
                return self._saved(values.folder_of(self._ctx.run_id, name), name)
            case "workflow":
                return self._saved(values.result_folder(self._record(name).external_id or ""), name)
            case "app":
                return self._record(name).external_id
        return self._record(name).result

    def _small(self, pickled: bytes) -> Any:
        return self.reader.follow("small", pickled, ())

    def _saved(self, folder: str, name: str) -> Any:
        if packed := self._ctx.runner.get_value(name):
            return serialization.deserialize(packed, self.reader.follow)
        return self.reader.load(folder)

    def _record(self, name: str) -> NodeRecord:
        if (record := self._ctx.runner.record(name)) is None:
            raise ActionError("KILLED", "stopped")
        return record

    def _failure(self, name: str | None) -> Failure:
        if name:
            record = self._record(name)
        else:
            known = filter(None, map(self._ctx.runner.record, self._ctx.spec.workflow.nodes))
            record = next(each for each in known if each.is_unhandled)
        more = record.result if isinstance(record.result, dict) else {}
        return Failure(
            record.name,
            more.get("error") or record.error or "",
            more.get("type") or record.error_code,
            more.get("traceback"),
            record.attempts,
            tuple(map(tuple, more.get("items", ()))),
            self._ctx.run_id,
        )


def routes_of(switch: Decision) -> list[str]:
    """Where each branch begins, the default last."""
    return [*(case.to for case in switch.cases), switch.default]
