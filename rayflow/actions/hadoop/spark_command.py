"""`spark-submit` and its kin in a script: the real program, with the site's settings and the mounts."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop import mounts
from rayflow.actions.hadoop.conf_dirs import hadoop_folder
from rayflow.actions.hadoop.script_calls import Reply, Request
from rayflow.actions.hadoop.spark import as_site_says, master_and_mode
from rayflow.oozie.script_commands import SPARK, SPARK_SWITCHES


def answer(ctx: ActionContext, request: Request, folder: Path, has_gone: Callable[[], bool]) -> Reply:
    name, *words = request.words
    search = request.variables
    if not (program := clients.locate(ctx.site, name, search) or _beside_submit(ctx, SPARK[name], request)):
        return Reply(refusal=f"{clients.missing(ctx.site, 'spark-submit').message}; pyspark has it")
    options, call = _split(words)
    options = as_site_says(ctx, options)
    settings = dict(value.partition("=")[::2] for option, value in options if option in ("--conf", "-c"))
    asked = {"--master": settings.get("spark.master", ""), **dict(options)}
    master, mode = master_and_mode(ctx, asked)
    is_pyspark = Path(program).parent == clients.OWN_SCRIPTS
    own_conf = Path(search.get("HADOOP_CONF_DIR") or ctx.scratch)
    has_cluster = hadoop_folder(ctx) or (own_conf.is_dir() and not own_conf.is_relative_to(ctx.scratch))
    if master == "yarn" and is_pyspark and not has_cluster and "YARN_CONF_DIR" not in os.environ:
        return Reply(refusal='there is no YARN; set site.spark_master = "local[*]" in rayflow.toml')

    chosen = [pair for pair in (("--master", master), ("--deploy-mode", mode)) if pair[1]]
    chosen += [("--conf", f"spark.hadoop.{k}={v}") for k, v in mounts.mount_properties(ctx).items()]
    chosen += [
        (option, mounts.translate(ctx, value))
        for option, value in options
        if option not in ("--master", "--deploy-mode")
    ]
    argv = [word for pair in chosen for word in (pair[:1] if pair[0] in SPARK_SWITCHES else pair)]
    variables = {}
    if (not master or master.startswith("local")) and is_pyspark and "SPARK_LOCAL_IP" not in search:
        variables["SPARK_LOCAL_IP"] = "127.0.0.1"
    if is_pyspark:  # Its scripts look for Spark, and run Python jobs, with the first python3 on the PATH.
        variables["PATH"] = f"{clients.OWN_SCRIPTS}{os.pathsep}{search.get('PATH', '')}"
    return Reply(argv=(program, *argv, *(mounts.translate(ctx, word) for word in call)), variables=variables)


def _beside_submit(ctx: ActionContext, name: str, request: Request) -> str | None:
    submit = clients.locate(ctx.site, "spark-submit", request.variables)
    return submit if name == "spark-submit" else submit and shutil.which(name, path=Path(submit).parent)


def _split(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Spark's options, and the rest, which begins with the application."""
    options, rest = [], list(words)
    while rest and rest[0].startswith("-"):
        option, equals, value = (
            rest.pop(0).partition("=") if rest[0].startswith("--") else (rest.pop(0), "", "")
        )
        options.append((option, value if equals or option in SPARK_SWITCHES or not rest else rest.pop(0)))
    return options, rest
