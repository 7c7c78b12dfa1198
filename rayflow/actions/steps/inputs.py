"""Gives an action its call, with the values of earlier actions in their places."""

import base64
import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from rayflow.actions.context import ActionContext
from rayflow.actions.steps.saved import Results, Shelf
from rayflow.authoring import parcels, references
from rayflow.authoring.failure import Failure
from rayflow.model.element import Element
from rayflow.model.errors import ActionError
from rayflow.model.graph import Action, Decision
from rayflow.model.run import NodeRecord
from rayflow.model.status import ActionStatus
from rayflow.store import values


class Inputs:
    def __init__(self, ctx: ActionContext) -> None:
        self._ctx = ctx
        self.shelf = Shelf(ctx.around.storage.read)
        self._values: dict[str, Any] = {}

    def call(self, part: str = "call") -> Any:
        """Only inside `running_users_code`."""
        body = self._ctx.action.body
        if source := body.attributes["source"]:
            module = references.load(source, self._ctx.app.folder).__module__
            # Whoever traced it may have imported the same file under another name.
            sys.modules.setdefault(body.attributes["module"], sys.modules[module])
        elif str(self._ctx.app.folder) not in sys.path:
            sys.path.insert(0, str(self._ctx.app.folder))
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

    def _read(self, element: Element) -> Any:
        if "key" in element.attributes:
            data = self.shelf.read(element.attributes["key"])
        elif "file" in element.attributes:
            data = (self._ctx.app.folder / element.attributes["file"]).read_bytes()
        else:
            data = base64.b64decode(element.text)
        return parcels.unwrap(parcels.unflatten(data), self._follow)

    def _follow(self, kind: str, *address: Any) -> Any:
        if kind == "failure":
            return self._failure(*address)
        if kind != "output":
            return self.shelf.follow(kind, *address)
        name, path = address
        if name not in self._values:
            self._values[name] = self._value_of(name)
        return reduce(getitem, path, self._values[name])

    def _value_of(self, name: str) -> Any:
        node = self._ctx.spec.workflow.nodes[name]
        if isinstance(node, Decision):
            assert node.chooser
            taken = routes_of(node).index(self._record(name).transition or "")
            return self._read(node.chooser.body.all("branch")[taken])
        assert isinstance(node, Action)
        if (handler := node.body.attributes.get("handler")) and self._record(name).status != ActionStatus.OK:
            return self._follow("output", handler, ())
        match node.body.attributes["does"]:
            case "step" | "map":
                return self._saved(values.folder_of(self._ctx.run_id, name), name)
            case "workflow":
                return self._saved(values.result_folder(self._record(name).external_id or ""), name)
            case "app":
                return self._record(name).external_id
        return self._record(name).result

    def _saved(self, folder: str, name: str) -> Any:
        if parcel := self._ctx.around.take(name):
            return parcels.unwrap(parcel, self.shelf.follow)
        return self.shelf.load(folder)

    def _record(self, name: str) -> NodeRecord:
        if (record := self._ctx.around.record(name)) is None:
            raise ActionError("KILLED", "stopped")
        return record

    def _failure(self, name: str | None) -> Failure:
        if name:
            record = self._record(name)
        else:
            known = filter(None, map(self._ctx.around.record, self._ctx.spec.workflow.nodes))
            unhandled = (each for each in known if each.status == ActionStatus.ERROR and not each.transition)
            record = min(unhandled, key=lambda each: each.ended_at or 0)
        more = record.result if isinstance(record.result, dict) else {}
        return Failure(
            record.name,
            record.error or "",
            record.error_code,
            more.get("traceback"),
            record.attempts,
            tuple(map(tuple, more.get("items", ()))),
            self._ctx.run_id,
        )


def routes_of(switch: Decision) -> list[str]:
    """Where each branch begins, the default last."""
    return [*(case.to for case in switch.cases), switch.default]


def as_declared(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The results of a map stay lazy, except for a parameter that says it is a list."""
    if not any(isinstance(value, Results) for value in (*args, *kwargs.values())):
        return args, dict(kwargs)
    declared: Mapping[str, inspect.Parameter] = {}
    with suppress(ValueError):
        declared = inspect.signature(function).parameters
    lists = {name for name, each in declared.items() if _is_list(each.annotation)}
    names = [*declared, *[""] * len(args)]

    def fitted(name: str, value: Any) -> Any:
        return list(value) if name in lists and isinstance(value, Results) else value

    return tuple(map(fitted, names, args)), {name: fitted(name, value) for name, value in kwargs.items()}


def _is_list(hint: Any) -> bool:
    if isinstance(hint, str):
        return hint.partition("[")[0].lower() in ("list", "typing.list")
    return list in (hint, typing.get_origin(hint))
