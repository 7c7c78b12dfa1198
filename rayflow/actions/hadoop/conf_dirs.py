"""A client's configuration folder for one attempt: the worker's own, with the action's settings over it."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.launcher_config import write_configuration
from rayflow.actions.staging import private_folder

SITE_FILES = ("core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml")


def installed(named: str | None, program: str | None, *usual: str) -> Path | None:
    """The folder that a variable names, or else the first of `usual` in the program's installation."""
    if named:
        candidates = [Path(named)]
    else:
        candidates = [Path(program).resolve().parent.parent / each for each in usual] if program else []
    return next((folder.absolute() for folder in candidates if folder.is_dir()), None)


def hadoop_folder(ctx: ActionContext, env: Mapping[str, str] = os.environ) -> Path | None:
    named = env.get("HADOOP_CONF_DIR")
    named = named and str(ctx.scratch / named)  # A relative one is among the action's files.
    return installed(named, clients.locate(ctx.site, "hadoop"), "etc/hadoop", "conf", "/etc/hadoop/conf")


def linked_copy(ctx: ActionContext, name: str, source: Path | None, *, without: Collection[str]) -> Path:
    """A private folder with a link to each file of `source`. The caller writes those in `without`."""
    folder = private_folder(ctx) / name
    if not folder.exists():
        folder.mkdir()
        for entry in source.iterdir() if source else ():
            if entry.name not in without:
                (folder / entry.name).symlink_to(entry)
    return folder


def hadoop_variables(
    ctx: ActionContext,
    env: Mapping[str, str],
    properties: Mapping[str, str],
    other_files: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """The variables that make Hadoop's clients, started with `env`, see `properties` over their own."""
    source = hadoop_folder(ctx, {**os.environ, **env})
    folder = linked_copy(ctx, "hadoop-conf", source, without=[*SITE_FILES, *(other_files or ())])
    for name in SITE_FILES:
        write_configuration(folder / name, properties, over=source and source / name)
    for name, text in (other_files or {}).items():
        (folder / name).write_text(text, encoding="utf-8")
    return {"HADOOP_CONF_DIR": str(folder), "YARN_CONF_DIR": str(folder)}
