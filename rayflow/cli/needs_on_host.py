"""Which of a definition's needs this host and its settings meet, and what to do about the others."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec

from rayflow.actions.clients import locate
from rayflow.files.filesystem import Files
from rayflow.files.uris import base_name
from rayflow.model.site import Site
from rayflow.oozie import script_commands
from rayflow.oozie.needs.action_needs import PYTHON_2, YARN
from rayflow.oozie.requirements import HCATALOG, LAUNCHER, SMTP, Requirements
from rayflow.settings import Settings

_SPARK_SQL = "Spark SQL"
_FOR_SPARK_SQL = "the extra `spark` and a JDK"
_NAMES_SHOWN = 6


@dataclass(frozen=True, slots=True)
class Need:
    name: str
    """Definitions that have a need of the same name are counted together."""
    wording: str
    """What follows "needs" in the definition's own line."""
    remedy: str
    is_met: bool = False


def needs_here(needs: Requirements, settings: Settings) -> Iterator[Need]:
    """Mounts and ordinary commands that are there already are left out."""
    site, files = settings.site, Files(settings.mounts)
    on_spark = [url for url in needs.servers if _runs_on_spark(site, "beeline", url)]
    replaced = {name for name in needs.clients if name in script_commands.HIVE and _runs_on_spark(site, name)}
    if needs.servers:  # Then it is the server that decides.
        replaced = replaced | {"beeline"} if len(on_spark) == len(needs.servers) else replaced - {"beeline"}
    for name in [name for name in needs.clients if name not in replaced] + [_SPARK_SQL] * bool(
        replaced or on_spark
    ):
        yield Need(name, name, *_client(name, site))
    for url in (each for each in needs.servers if each not in on_spark):
        remedy = f"must be a running HiveServer2; or list it in site.hive.servers, with {_FOR_SPARK_SQL}"
        yield Need(url, f"a Hive server at {url}", remedy)
    for name in needs.commands:
        if lack := _command_remedy(name, site):
            yield Need(name, name, lack)
    for mount in (each for each in needs.mounts if not files.is_mounted(each)):
        is_hadoop = mount.startswith(("hdfs:", "viewfs:", "maprfs:"))
        other = "Hadoop's client" if is_hadoop else "its package for fsspec"
        yield Need(mount, f"a mount for {mount}", f"add --mount {mount}=FOLDER, or install {other}")
    for name in needs.secrets:
        yield Need(name, f"the secret {name}", f"is set with `rayflow secret set {name}`")
    for name, words, found, remedy in (
        ("files", "the file{s}", needs.files, "put each in the app or under a mount, and in a <file>"),
        ("jars", "a jar with", needs.classes, "put each in the app's lib/ folder, or on oozie.libpath"),
        ("tables", "the table{s}", needs.tables, "create with `rayflow sql` those that the metastore lacks"),
        ("parameters", "-D for", needs.parameters, "set each with -D name=value, or all with --config FILE"),
    ):
        if found:
            more = f" and {len(found) - _NAMES_SHOWN} more" if len(found) > _NAMES_SHOWN else ""
            words = words.format(s="s" * (len(found) > 1))
            yield Need(name, f"{words} {', '.join(found[:_NAMES_SHOWN])}{more}", remedy)


def _runs_on_spark(site: Site, program: str, url: str = "") -> bool:
    from rayflow.actions.hadoop.hive_on_spark import is_chosen  # It loads all that an action needs.

    return is_chosen(site, program, url)


def _client(name: str, site: Site) -> tuple[str, bool]:
    """What to say of it, and whether it is there."""
    has_hadoop = locate(site, "hadoop") is not None
    has_pyspark = bool(find_spec("pyspark") and locate(site, "javac"))
    if name in (_SPARK_SQL, HCATALOG):
        role = "stands in for Hive" if name == _SPARK_SQL else "is the metastore of site.hive"
        return (role, True) if has_pyspark else (f"{role}; install {_FOR_SPARK_SQL}", False)
    if name == LAUNCHER:
        return "is not supported; call the class from a <java> action instead", False
    if name == SMTP:
        return site.smtp.host or "set site.smtp.host in rayflow.toml", bool(site.smtp.host)
    if name == YARN:
        if site.spark_master:
            return f"is replaced by {site.spark_master}", True
        if has_hadoop or {"HADOOP_CONF_DIR", "YARN_CONF_DIR"} & os.environ.keys():
            return "is that of this host's Hadoop", True
        return 'set site.spark_master = "local[*]" in rayflow.toml', False
    if name.startswith("`"):
        return (
            ("is this host's own", True) if has_hadoop else ("only Hadoop has it; change the script", False)
        )
    if " " in name:
        return "install one that adds it to the entry points rayflow.actions", False
    if found := locate(site, name):
        return f"found on this host: {os.path.normpath(found)}", True
    if name == "hadoop-streaming" and name in site.clients and os.path.isfile(site.clients[name]):  # noqa: PTH113
        return f"found on this host: {site.clients[name]}", True
    if name == "hadoop" and has_pyspark:
        return "jobs would run on one machine, with the Hadoop in pyspark", True
    if name in script_commands.HIVE:
        return f"not on this host; install it, or {_FOR_SPARK_SQL} to run it on Spark SQL", False
    return f"not on this host; install it, or set site.clients.{name} in rayflow.toml", False


def _command_remedy(name: str, site: Site) -> str | None:
    if name == PYTHON_2:
        is_there = "python" in site.clients
        return None if is_there else "install it, and set site.clients.python in rayflow.toml to its path"
    if shutil.which(name) if "/" in name else locate(site, name):
        return None
    if base_name(name) == "python" and "python" in site.clients:
        return None
    if base_name(name) in script_commands.ALL:
        return f"not on this host; have the script call `{base_name(name)}` by that name alone"
    return "not on this host; install it on the workers"
