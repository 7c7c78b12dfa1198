"""Runs jobs on a cluster of three nodes, removes one, and writes what came of them to seen.json.

A script, so that the test process is left without a Ray of its own.
"""

import json
import logging
import sys
import threading
from pathlib import Path

import rayflow as rf
from rayflow.cluster import embedded, ray_internals, standing
from tests.support.waiting import until

JOBS = Path(__file__).with_name("jobs.py")
BLUE = {"rayflow.io/group": "blue"}


def scenario(cluster, folder, head, plain, doomed):
    def submit(name, **options):
        params = {"folder": folder, "doomed": doomed.node_id, "size": 20_000}
        return rf.submit(f"{JOBS}:{name}", params, **options)

    def records(run):
        frame = run.wait().subtasks()
        return sorted([names.get(row.node), row.status] for row in frame.itertuples())

    names, seen = {head.node_id: "head", plain.node_id: "plain", doomed.node_id: "doomed"}, {}
    busy = submit("Busy", resources="ssd=1")
    until((folder / "busy").exists)
    seen["busy"] = names[(folder / "busy").read_text().strip()]
    seen["group"] = records(submit("Hooks", mode="broadcast", group="blue"))
    seen["calls"] = [json.loads(line)["hook"] for line in (folder / "notes").read_text().splitlines()]
    seen["all"] = records(submit("Hooks", mode="broadcast"))
    (folder / "open").touch()
    busy.wait(check=True)

    unfit = submit("Hooks", mode="broadcast", group="blue", resources="ssd=1")
    seen["unfit"] = [records(unfit), unfit.error]

    parts, held = submit("HeldPart", mode="broadcast", group="blue"), submit("Held", group="blue")
    until((folder / "held").exists)
    until(lambda: (folder / "parts").exists() and doomed.node_id in (folder / "parts").read_text())
    cluster.remove_node(doomed)
    frame = held.wait().subtasks()
    seen["total"] = [held.status, held.result, len(frame), int(frame["attempts"].max())]
    seen["total on"] = sorted({names[node] for node in frame["node"]})
    seen["parts"] = records(parts)
    seen["parts ended"] = [
        parts.error,
        (folder / "parts").read_text().count("\n"),
        (folder / "posts").read_text(),
    ]

    waiting = submit("Hooks", group="green")
    seen["missing"] = until(lambda: [each for each in waiting.waiting_for if "has none" in each])
    cluster.add_node(num_cpus=1, labels={"rayflow.io/group": "green"}, object_store_memory=10**8)
    seen["joined"] = waiting.wait().status
    return seen


def main(folder):
    embedded.prepare_environment()
    ray_internals.silence_helpers()
    ray_internals.use_own_worker_script()
    import ray
    from ray.cluster_utils import Cluster

    cluster, small = Cluster(), {"num_cpus": 1, "object_store_memory": 10**8}
    try:
        head = cluster.add_node(include_dashboard=False, **small)
        # Before there are others, since an older Ray joins whichever node it finds on this host.
        ray.init(address=cluster.address, log_to_driver=False, logging_level=logging.ERROR)
        plain = cluster.add_node(labels=BLUE, **small)
        doomed = cluster.add_node(labels=BLUE, resources={"ssd": 1}, **small)
        (watch := threading.Thread(target=standing.wait_for_node_exit, daemon=True)).start()
        seen = scenario(cluster, folder, head, plain, doomed)
        seen["watch ended"] = [not watch.is_alive()]
        head.kill_raylet()
        watch.join(60)
        seen["watch ended"].append(not watch.is_alive())
        (folder / "seen.json").write_text(json.dumps(seen))
    finally:
        ray.shutdown()
        cluster.shutdown()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
