"""Which actions led to a node."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from rayflow.model.graph import Action, Fork, Join, WorkflowGraph, successors
from rayflow.model.run import NodeRecord


def upstream_results(workflow: WorkflowGraph, records: Mapping[str, NodeRecord], node: str) -> dict[str, Any]:
    """Looks back along the transitions that were taken, through decisions, forks and joins.

    The result of an action that has none is the data that it captured.
    """
    sources: dict[str, list[str]] = defaultdict(list)
    for name, each in workflow.nodes.items():
        if isinstance(each, Fork | Join):
            for to in successors(each):
                sources[to].append(name)
        elif (record := records.get(name)) and record.reached and record.transition:
            sources[record.transition].append(name)
    results, pending = {}, [node]
    while pending:
        for name in sources.pop(pending.pop(), ()):
            if isinstance(workflow.nodes[name], Action):
                record = records[name]
                results[name] = (dict(record.data) or None) if record.result is None else record.result
            else:
                pending.append(name)
    return results
