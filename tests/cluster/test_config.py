"""cluster.yaml, as Ray reads it. Nothing here reaches a cloud."""

import json
import subprocess
import sys

import pytest

from tests.support.hosts import CHECKOUT
from tests.support.site import CONFIG

# What `ray up` does before it calls on the provider. The last step turns interfaces into subnets and groups.
_READ = """
import json, sys
from ray.autoscaler._private.aws.config import _configure_from_network_interfaces
from ray.autoscaler._private.util import prepare_config, validate_config
config = prepare_config(json.load(sys.stdin))
validate_config(config)
print(json.dumps(_configure_from_network_interfaces(config)))
"""


def test_ray_accepts_it_and_it_opens_nothing_to_the_world():
    pytest.importorskip("boto3", reason="needs boto3, from the extra test-clients")
    done = subprocess.run(
        [sys.executable, "-c", _READ], input=json.dumps(CONFIG), capture_output=True, text=True, cwd=CHECKOUT
    )
    assert done.returncode == 0, done.stderr
    config = json.loads(done.stdout)
    assert config["auth_mode"] == "token"
    for name, kind in config["available_node_types"].items():
        machine = kind["node_config"]
        assert machine["SecurityGroupIds"], "without one, Ray makes a group that opens SSH to everyone"
        assert [each["AssociatePublicIpAddress"] for each in machine["NetworkInterfaces"]] == [False]
        assert name == "head" or kind["labels"] == {"rayflow.io/group": name}
    assert "0.0.0.0" not in json.dumps(config)
