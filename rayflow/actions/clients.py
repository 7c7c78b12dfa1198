"""Finding a tool's own client on this worker."""

import os
import shutil
import socket
import sys
from collections.abc import Mapping
from pathlib import Path

from rayflow.model.errors import ActionError
from rayflow.model.site import Site

_HOMES = {
    "beeline": ("HIVE_HOME", "SPARK_HOME"),
    "hadoop": ("HADOOP_HOME",),
    "hive": ("HIVE_HOME",),
    "java": ("JAVA_HOME",),
    "javac": ("JAVA_HOME",),
    "pig": ("PIG_HOME",),
    "spark-submit": ("SPARK_HOME",),
    "sqoop": ("SQOOP_HOME",),
    "yarn": ("HADOOP_HOME",),
}

OWN_SCRIPTS = Path(sys.executable).parent
"""Where pip puts the programs of packages installed beside rayflow, such as pyspark's."""
SUPPLIED = "rayflow-hadoop"
"""How the name ends of a folder whose `bin/` has the commands that stand in for Hadoop's."""


def is_supplied(folder: str) -> bool:
    """Whether this entry of a PATH has those commands."""
    return folder.rstrip("/").endswith(f"{SUPPLIED}/bin")


def locate(site: Site, program: str, env: Mapping[str, str] = os.environ) -> str | None:
    """Finds a program by its setting, or else by the tool's `*_HOME`, on the PATH, or beside rayflow.

    The commands that rayflow itself gives a script are passed over, and so are links to them.
    """
    if configured := site.clients.get(program):
        found = shutil.which(Path(configured).expanduser())
    else:
        homes = [f"{home}/bin" for name in _HOMES.get(program, ()) if (home := env.get(name))]
        folders = [*homes, *os.get_exec_path(env), str(OWN_SCRIPTS)]
        programs = filter(None, (shutil.which(program, path=each or os.curdir) for each in folders))
        found = next((each for each in programs if not is_supplied(str(Path(each).resolve().parent))), None)
    return str(Path(found).absolute()) if found else None


def require(site: Site, program: str) -> str:
    if found := locate(site, program):
        return found
    raise missing(site, program)


def missing(site: Site, program: str) -> ActionError:
    setting, host = f"site.clients.{program} in rayflow.toml", socket.gethostname()
    if configured := site.clients.get(program):
        return ActionError("JA018", f"{setting} is {configured}, which is not a usable {program} on {host}")
    return ActionError(
        "JA018", f"{program} is not installed on {host}; install it, or set {setting} to its path"
    )
