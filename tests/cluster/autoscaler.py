"""Run on a head: prints the node types that Ray's autoscaler would launch now.

The demand is the live cluster's, the node types are cluster.yaml's, and the decision is Ray's scheduler's.
It goes on doing so, a line at a time.
"""

import json
import sys
import time
from pathlib import Path

import yaml
from ray._raylet import GcsClient
from ray.autoscaler.v2.instance_manager.config import AutoscalingConfig
from ray.autoscaler.v2.scheduler import ResourceDemandScheduler, SchedulingRequest
from ray.autoscaler.v2.schema import AutoscalerInstance
from ray.autoscaler.v2.sdk import get_cluster_resource_state
from ray.core.generated.instance_manager_pb2 import Instance, NodeKind


def instance_of(node):
    group = node.labels.get("rayflow.io/group")
    record = Instance(
        instance_id=node.node_id.hex(),
        node_id=node.node_id.hex(),
        instance_type=group or "head",
        status=Instance.RAY_RUNNING,
        node_kind=NodeKind.WORKER if group else NodeKind.HEAD,
    )
    return AutoscalerInstance(cloud_instance_id=record.instance_id, ray_node=node, im_instance=record)


def to_launch(gcs, config):
    state = get_cluster_resource_state(gcs)
    request = SchedulingRequest(
        disable_launch_config_check=True,
        node_type_configs=config.get_node_type_configs(),
        max_num_nodes=config.get_max_num_nodes(),
        resource_requests=state.pending_resource_requests,
        current_instances=[instance_of(node) for node in state.node_states],
    )
    return sorted({each.instance_type for each in ResourceDemandScheduler().schedule(request).to_launch})


if __name__ == "__main__":
    config = AutoscalingConfig(yaml.safe_load(Path(sys.argv[1]).read_text()), skip_content_hash=True)
    gcs = GcsClient(address="head:6379")
    while True:
        print(json.dumps(to_launch(gcs, config)), flush=True)
        time.sleep(0.2)
