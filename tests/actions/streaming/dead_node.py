"""Run by test_faults.py as a script: the one node with a CPU dies after the maps, and another joins."""

import json
import os
import random
import sys
from pathlib import Path

from rayflow.cluster import embedded, ray_internals
from tests.support.runs import lines_of
from tests.support.streaming import streaming, submit
from tests.support.waiting import until
from tests.support.workflows import write

SCRIPTS = {
    "map.sh": 'echo >> "$1/mapped"; cat',
    "reduce.sh": 'touch "$1/reducing"; [ -e "$1/gate" ] && exec cat; sleep 600',
}


def main(folder, ray_folder):
    os.environ |= {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0", "RAY_TMPDIR": ray_folder}
    embedded.prepare_environment()
    import ray
    from ray.cluster_utils import Cluster

    ray_internals.silence_helpers()
    ray_internals.use_own_worker_script()
    # Too large for Ray to pass inline, so it stays in the node's own store.
    noise = random.Random(1).randbytes
    write(folder, {f"in/{name}": "\n".join(noise(16).hex() for _ in range(20_000)) for name in "ab"})
    cluster, small = Cluster(), {"object_store_memory": 80 * 2**20}
    try:
        cluster.add_node(num_cpus=0, include_dashboard=False, resources={"head": 1}, **small)
        ray.init(cluster.address, log_to_driver=False)
        doomed = cluster.add_node(num_cpus=1, **small)
        files = "".join(f"<file>{name}</file>" for name in SCRIPTS)
        commands = (f"sh {name} {folder}" for name in SCRIPTS)
        run = submit(
            folder, streaming(folder, *commands, {"rayflow.resources": "head=1"}, after=files), SCRIPTS
        )
        until((folder / "reducing").exists)
        assert len(lines_of(folder / "mapped")) == 2
        (folder / "gate").touch()
        cluster.remove_node(doomed, allow_graceful=False)
        cluster.add_node(num_cpus=1, **small)
        print(json.dumps(run.wait(120, check=True).logs()))
    finally:
        ray.shutdown()
        cluster.shutdown()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
