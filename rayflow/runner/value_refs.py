"""Which steps read which values, and the object refs of the large ones. The runner never reads a value."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rayflow.model.element import TRACED
from rayflow.model.graph import WorkflowGraph, action_of


class ValueRefs:
    def __init__(self, workflow: WorkflowGraph) -> None:
        self._reads: dict[str, list[str]] = {}
        self._readers: dict[str, set[str]] = defaultdict(set)
        self._refs: dict[str, Any] = {}
        for name, node in workflow.nodes.items():
            if (action := action_of(node)) and action.body.namespace == TRACED:
                self._reads[name] = action.body.attributes.get("reads", "").split()
                for step in self._reads[name] if name != workflow.result_of else ():  # That only links them.
                    self._readers[step].add(name)

    def read_by(self, reader: str) -> Sequence[str]:
        return self._reads.get(reader, ())

    def is_wanted(self, step: str) -> bool:
        return bool(self._readers.get(step))

    def hold(self, step: str, ref: Any) -> None:
        """Keeps a step's ref. A later attempt's replaces an earlier one's."""
        self._refs[step] = ref

    def ref_of(self, step: str) -> Any:
        """None after a recovery or in a rerun. The reader then takes the value from storage."""
        return self._refs.get(step)

    def release(self, reader: str) -> None:
        """Drops the refs that no other step still needs, so that Ray can free their values."""
        for step in self.read_by(reader):
            self._readers[step].discard(reader)
            if not self._readers[step]:
                self._refs.pop(step, None)
