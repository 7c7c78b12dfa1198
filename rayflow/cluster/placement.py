"""Where a task may run: a `Placement` in Ray's terms, and what the live nodes lack for it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import ray

from rayflow.cluster import ray_internals
from rayflow.model.element import Element
from rayflow.model.fanout import Pin
from rayflow.model.graph import Action
from rayflow.model.policy import Placement

GROUP_LABEL = "rayflow.io/group"
_NODE_LABEL = "ray.io/node-id"
_UNITS = 10_000
"""Ray counts resources in these parts of one."""


@dataclass(frozen=True, slots=True)
class NodeInfo:
    id: str
    host: str
    alive: bool
    group: str | None
    resources: Mapping[str, float]

    @property
    def pin(self) -> Pin:
        return Pin(self.id, self.host)


def list_nodes() -> list[NodeInfo]:
    return [
        NodeInfo(
            node["NodeID"],
            node["NodeManagerHostname"],
            node["Alive"],
            node["Labels"].get(GROUP_LABEL),
            node["Resources"],
        )
        for node in ray.nodes()  # type: ignore[no-untyped-call]
    ]


def placement_of(action: Action, *, is_broadcast: bool = False) -> Placement:
    """An action's resources. A broadcast takes no CPU unless it asks, so that it reaches busy nodes."""
    body: Element = action.body
    if (is_broadcast or body.value("mode").lower() == "broadcast") and not body.value("num-cpus"):
        return replace(action.policy.placement, cpus=0)
    return action.policy.placement


def share_of_node(name: str, cap: int, takes: int = 1) -> dict[str, float]:
    """A resource request that caps such tasks at `cap` per node, by one of Ray's implicit resources."""
    units = _UNITS // cap if _UNITS // (_UNITS // cap) == cap else math.ceil(_UNITS / cap)
    return {ray_internals.implicit_resource(f"rayflow-{name}"): min(units * takes, _UNITS) / _UNITS}


def ray_options(
    placement: Placement,
    *,
    shares: Mapping[str, float],
    node: str | None = None,
    runtime_env: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The options for `.options()` of a Ray task. `shares` come from `share_of_node`."""
    options: dict[str, Any] = {"num_cpus": placement.cpus, "resources": {**placement.resources, **shares}}
    if placement.gpus:
        options["num_gpus"] = placement.gpus
    if placement.memory:
        options["memory"] = placement.memory
    if node or placement.group:
        options["label_selector"] = {_NODE_LABEL: node} if node else {GROUP_LABEL: placement.group}
    if runtime_env:
        options["runtime_env"] = runtime_env
    return options


def in_group(nodes: list[NodeInfo], group: str | None) -> list[NodeInfo]:
    return [node for node in nodes if node.alive and group in (None, node.group)]


def capacity(nodes: list[NodeInfo], placement: Placement, *, per_node: int) -> int:
    """How many such tasks the cluster could run at once, were it idle."""
    wanted = _amounts(placement)
    return sum(
        min(
            [per_node, *(int(node.resources.get(name, 0) / amount + 1e-6) for name, amount in wanted.items())]
        )
        for node in in_group(nodes, placement.group)
    )


def waits_for(nodes: list[NodeInfo], placement: Placement) -> str:
    """What a task with that placement is waiting for, in words."""
    wanted = ", ".join(
        f"{amount / 2**30:.3g} GB of memory" if name == "memory" else f"{amount:g} {name}"
        for name, amount in _amounts(placement).items()
    )
    group = f" in the group '{placement.group}' (the label {GROUP_LABEL})" if placement.group else ""
    if not in_group(nodes, placement.group):
        return f"a node{group}; the cluster has none"
    if not capacity(nodes, placement, per_node=1):
        return f"a node{group} with {wanted}; the cluster has none"
    return f"a free worker{group}{f' with {wanted}' if wanted else ''}"


def _amounts(placement: Placement) -> dict[str, float]:
    amounts = {
        "CPU": placement.cpus,
        "GPU": placement.gpus,
        "memory": placement.memory,
        **placement.resources,
    }
    return {name: amount for name, amount in amounts.items() if amount}
