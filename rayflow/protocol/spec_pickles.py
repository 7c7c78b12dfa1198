"""A run's spec on its way to a worker. The runs of a burst share a graph, which each side handles once."""

import pickle
from functools import lru_cache

from rayflow.model.graph import WorkflowGraph
from rayflow.model.run import RunSpec

_OTHER_FIELDS = tuple(name for name in RunSpec.__slots__ if name != "workflow")


class SpecPickler:
    def __init__(self) -> None:
        self._graph: WorkflowGraph | None = None
        self._pickled_graph = b""

    def dumps(self, spec: RunSpec) -> bytes:
        if spec.workflow is not self._graph:
            self._graph, self._pickled_graph = spec.workflow, pickle.dumps(spec.workflow)
        return pickle.dumps((self._pickled_graph, {name: getattr(spec, name) for name in _OTHER_FIELDS}))


def loads(data: bytes) -> RunSpec:
    graph, others = pickle.loads(data)
    return RunSpec(_graph_of(graph), **others)


_graph_of = lru_cache(maxsize=4)(pickle.loads)
