"""A chaos run's figures, and the evidence for finding the cause of a breach."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from tests.chaos.users import is_damage


def figures(outcome, struck, seconds, seconds_of_faults):
    testimony, actions = outcome.testimony, [each for run in outcome.runs for each in run["actions"]]
    works = Counter((who, work) for who, work, _ in outcome.executions)
    return {
        "faults": struck.total(),
        "by kind": dict(struck.most_common()),
        "runs": dict(Counter(f"{each['name']} {each['status']}" for each in outcome.runs)),
        "slots": len(outcome.tick_slots),
        "versions": sum(outcome.versions.values()),
        "answers": len(testimony.answers),
        "cached values reused": sum(each["cached_items"] or bool(each["cached_from"]) for each in actions),
        "files damaged": len(outcome.damaged),
        "errors that named a damaged file": sum(is_damage(error) for _, error in testimony.errors),
        "recorded actions, subtasks and rows": len(testimony.recorded),
        "executions": len(outcome.executions),
        "executions that a fault cut off": works.total() - len(works),
        "commonest errors": dict(Counter(_shape(error) for _, error in testimony.errors).most_common(12)),
        "seconds": round(seconds),
        "seconds a fault": round(seconds_of_faults / max(1, struck.total()), 1),
    }


def _shape(error):
    return re.sub(r"\S*[\d/]\S*", "*", error)[:100]


def keep_evidence(network, world, outcome, folder):
    """The logs, the timeline, what the jobs wrote down, the store and the processes. Returns where."""
    folder = Path(folder or tempfile.mkdtemp(prefix="rayflow-chaos-"))
    for source in (network.root, world.disk.outside):
        _copy(source, folder)
    (folder / "outcome.json").write_text(json.dumps(asdict(outcome), indent=1, default=sorted))
    listing = (f"{each.host.name} {each.pid} {each.title[:200]}\n" for each in world.processes(""))
    (folder / "processes.txt").write_text("".join(listing))
    if server := world.postgres:
        shutil.copy(server.folder / "log", folder / "logs" / "postgres.log")
        dump = [server.programs / "pg_dump", server.url("postgres"), "--file", folder / "database.sql"]
        subprocess.run(dump, check=False)
    return folder


def _copy(source, target):
    """Files come and go meanwhile, and most of Ray's logs are empty."""
    for parent, folders, names in os.walk(source):
        folders[:] = [name for name in folders if name != "runtime_resources"]
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                if path.is_file() and path.stat().st_size:
                    (copy := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, copy)
