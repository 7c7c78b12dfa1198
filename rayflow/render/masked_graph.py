"""A workflow as it may be drawn."""

from dataclasses import replace

from rayflow.model.graph import Decision, Kill, Node, WorkflowGraph
from rayflow.model.secret_masking import Masker


def masked_graph(workflow: WorkflowGraph, masker: Masker) -> WorkflowGraph:
    """A drawing cuts its conditions and messages, so they are masked before."""

    def masked(node: Node) -> Node:
        if isinstance(node, Kill):
            return replace(node, message=masker.text(node.message))
        if isinstance(node, Decision):
            return replace(node, cases=tuple(replace(c, when=masker.text(c.when)) for c in node.cases))
        return node

    return replace(workflow, nodes={name: masked(node) for name, node in workflow.nodes.items()})
