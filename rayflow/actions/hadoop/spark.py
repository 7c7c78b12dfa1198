"""The `spark` action, through spark-submit."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path

import javaproperties

from rayflow.actions import clients
from rayflow.actions.command_lines import holds_secret, warn_of_secrets
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.conf_dirs import installed
from rayflow.actions.hadoop.launch import Launch, oozie_properties
from rayflow.actions.staging import file_errors, private_folder, stage_file
from rayflow.files.text_files import read_bytes
from rayflow.files.uris import base_name, has_scheme, is_relative
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome
from rayflow.oozie.properties import parse_properties

_QUOTED_OR_OPTION = re.compile(r'"[^"]*"|(--[A-Za-z0-9.][A-Za-z0-9.-]*)=?')
_WHOLLY_QUOTED = re.compile(r'([A-Za-z0-9.]+=)?"[^"]+"')
_NOT_FOR_HADOOP = ("oozie.", "user.name", "mapreduce.job.name", "mapreduce.job.tags")
_DEFAULTS_FILE = "spark-defaults.conf"
_ADDED_TO = {
    "spark.driver.extraClassPath": ":",
    "spark.executor.extraClassPath": ":",
    "spark.driver.extraJavaOptions": " ",
    "spark.executor.extraJavaOptions": " ",
}
"""The settings where `<spark-opts>` adds to the default, each with the separator between the two."""
_SETTING_OF = {
    "--archives": "spark.archives",
    "--driver-class-path": "spark.driver.extraClassPath",
    "--driver-java-options": "spark.driver.extraJavaOptions",
    "--driver-library-path": "spark.driver.extraLibraryPath",
    "--files": "spark.files",
    "--jars": "spark.jars",
    "--name": "spark.app.name",
    "--packages": "spark.jars.packages",
    "--py-files": "spark.submit.pyFiles",
    "--remote": "spark.remote",
    "--repositories": "spark.jars.repositories",
}
_TRIMMED = "".join(chr(code) for code in range(33) if chr(code) not in "\r\n")
"""What Spark takes off both ends of a value in a properties file."""

_Option = tuple[str, str]


def run(ctx: ActionContext) -> Outcome:
    submit = clients.require(ctx.site, "spark-submit")
    launch = Launch(ctx)
    finished = launch.run([submit, *_arguments(launch, submit)])
    if finished.status:
        # Status 1 is an exception, which Oozie's launcher would have caught.
        error = launch.failure(finished, "JA018" if finished.status == 1 else None)
        if "YARN_CONF_DIR" in error.message:
            remedy = 'To do without YARN, set site.spark_master = "local[*]" in rayflow.toml'
            raise ActionError(error.code, f"{error} {remedy}")
        raise error
    return launch.success()


def split_options(text: str) -> list[tuple[str, str]]:
    """Splits as Oozie does, and not as a shell: a value is all that stands between two `--options`."""
    found = [match for match in _QUOTED_OR_OPTION.finditer(text) if match[1]]
    if stray := text[: found[0].start() if found else None].strip():
        raise ActionError("JA018", f"<spark-opts> must begin with an option such as --conf, not {stray!r}")
    ends = [*(match.start() for match in found[1:]), len(text)]
    values = [text[match.end() : end].strip() for match, end in zip(found, ends, strict=False)]
    return [
        (match[1], value.replace('"', "") if _WHOLLY_QUOTED.fullmatch(value) else value)
        for match, value in zip(found, values, strict=True)
    ]


def as_site_says(ctx: ActionContext, options: Iterable[_Option]) -> list[_Option]:
    """The options, without those that the site drops, and with its values for those that it replaces."""
    kept = []
    for option, value in options:
        is_setting = option in ("--conf", "-c")
        names = [value.partition("=")[0]] if is_setting else [option, _SETTING_OF.get(option, option)]
        rules = ctx.site.spark_options
        new = next((rules[each] for each in rules if any(fnmatchcase(name, each) for name in names)), None)
        if new is None:
            kept.append((option, value))
            continue
        ctx.say(f"site.spark_options {'replaces' if new else 'drops'} {names[0]}")
        if new:
            kept.append((option, f"{names[0]}={new}" if is_setting else new))
    return kept


def _arguments(launch: Launch, submit: str) -> list[str]:
    body = launch.ctx.body
    given = as_site_says(launch.ctx, split_options(body.value("spark-opts")))
    master, mode = master_and_mode(launch.ctx, dict(given))
    named = {
        "--master": master,
        "--deploy-mode": mode,
        "--name": body.value("name"),
        "--class": body.value("class"),
    }
    chosen = [pair for pair in named.items() if pair[1]]
    chosen += [("--conf", f"spark.{k}={v}") for k, v in oozie_properties(launch).items()]
    for_hadoop = {k: v for k, v in launch.configuration.items() if not k.startswith(_NOT_FOR_HADOOP)}
    chosen += [("--conf", f"spark.hadoop.{k}={v}") for k, v in for_hadoop.items()]

    application, *others = (_application(launch.ctx, jar.strip()) for jar in body.value("jar").split(","))
    given += [("--jars" if uri.endswith(".jar") else "--py-files", uri) for uri in others]
    lists = {
        "--jars": [jar.as_uri() for jar in launch.staged.jars if jar.as_uri() != application],
        "--files": [],
        "--archives": [],
        "--py-files": [],
    }
    if not master.startswith("local"):
        lists["--files"] = [uri for uri in launch.file_uris if uri != application]
        lists["--archives"] = launch.archive_uris
    elif "SPARK_LOCAL_IP" not in os.environ:
        launch.env.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    if master == "yarn":
        chosen.append(("--conf", f"spark.yarn.tags={launch.tag}"))
    defaults = _defaults(launch, submit, dict(given).get("--properties-file"))

    for option, value in given:
        [value] = launch.translate([value])
        if option in lists:
            # spark-submit keeps only the last of a repeated option, and YARN refuses two files of one name.
            own = [entry for entry in map(str.strip, value.split(",")) if entry]
            names = set(map(base_name, own))
            lists[option] = [*(uri for uri in lists[option] if base_name(uri) not in names), *own]
        elif option not in ("--master", "--deploy-mode", "--properties-file"):
            chosen.append((option, value and _after_default(option, value, defaults)))
    chosen += [(option, ",".join(uris)) for option, uris in lists.items() if uris]
    return _command_line(launch, chosen, defaults, [application, *launch.translate(body.values("arg"))])


def _command_line(
    launch: Launch, chosen: list[_Option], defaults: dict[str, str], call: list[str]
) -> list[str]:
    """Each setting that has a secret goes in the properties file, over the defaults."""
    ctx, settings = launch.ctx, [_setting(*option) for option in chosen]
    secret = {name for name, value in settings if name and holds_secret(ctx, f"{name}={value}")}
    # An option of its own beats a --conf, wherever it stands. Otherwise the last one wins.
    ranked = dict(_setting(*option) for option in sorted(chosen, key=lambda option: option[0] != "--conf"))
    moved = {
        name: value for name, value in ranked.items() if name in secret and value == value.strip(_TRIMMED)
    }
    kept = [option for option, (name, _) in zip(chosen, settings, strict=True) if name not in moved]
    words = [word for option in kept for word in option if word]

    # Spark puts these on the command lines of the JVMs that it starts.
    passed_on = [value for name, value in (defaults | moved).items() if name.endswith("JavaOptions")]
    remedy = "pass it as a --conf of its own, with no space at either end, or in the launcher's <env>"
    warn_of_secrets(ctx, [*words, *call, *passed_on], remedy)
    if moved:
        launch.log_moved(_DEFAULTS_FILE, [f"{name}={value}" for name, value in moved.items()])
    if merged := defaults | moved:
        path = launch.private_file(_DEFAULTS_FILE, javaproperties.dumps(merged, timestamp=False))
        words = ["--properties-file", str(path), *words]
    return [*words, *call]


def _setting(option: str, value: str) -> tuple[str, str]:
    """The name and value that say the same in a properties file. The name is empty if there is none."""
    if option != "--conf":
        return _SETTING_OF.get(option, ""), value
    name, equals, value = value.partition("=")
    return name if equals else "", value


def _defaults(launch: Launch, submit: str, named: str | None) -> dict[str, str]:
    """Merges the worker's defaults, the app's and the file `named`, since spark-submit reads only one."""
    ctx, home = launch.ctx, launch.variable("SPARK_HOME")
    if not home and Path(submit).parent == clients.OWN_SCRIPTS and (pyspark := find_spec("pyspark")):
        home = str(Path(pyspark.origin).parent) if pyspark.origin else ""
    chosen = launch.variable("SPARK_CONF_DIR") or (home and f"{home}/conf")
    folder = installed(chosen, submit, "conf", "/etc/spark/conf")
    paths = [each / _DEFAULTS_FILE for each in (folder, ctx.scratch) if each]
    paths = [path for path in paths if path.is_file()]
    if named and (ctx.scratch / named).is_file():
        paths.append(ctx.scratch / named)
    elif named:
        paths.append(stage_file(ctx, named, private_folder(ctx) / "spark.properties", tag="spark-opts"))
    layers = [parse_properties(read_bytes(path), str(path)) for path in paths]
    pairs = as_site_says(ctx, (("--conf", f"{k}={v}") for layer in layers for k, v in layer.items()))
    merged = dict(_setting(*pair) for pair in pairs)
    return dict(zip(merged, launch.translate(merged.values()), strict=True))


def _after_default(option: str, value: str, defaults: dict[str, str]) -> str:
    if option == "--driver-class-path":
        return ":".join(filter(None, [defaults.get("spark.driver.extraClassPath"), value]))
    name, _, own = value.partition("=")
    if option == "--conf" and name in _ADDED_TO and defaults.get(name):
        return f"{name}={defaults[name]}{_ADDED_TO[name]}{own}"
    return value


def master_and_mode(ctx: ActionContext, given: dict[str, str]) -> tuple[str, str]:
    master = given.get("--master", ctx.body.value("master"))
    mode = given.get("--deploy-mode", ctx.body.value("mode"))
    if master in ("yarn-cluster", "yarn-client"):  # Spark 3 dropped these spellings.
        master, _, mode = master.partition("-")
    # Under another master the driver stays here: only YARN would carry this worker's files to it.
    if ctx.site.spark_master and ctx.site.spark_master != master:
        return ctx.site.spark_master, "client"
    return master, mode


def _application(ctx: ActionContext, jar: str) -> str:
    """The jar's URI: that of a copy in the working folder, unless Spark can reach the jar itself."""
    staged = ctx.scratch / base_name(jar)
    if is_relative(jar) and (ctx.scratch / jar).is_file():
        return (ctx.scratch / jar).as_uri()
    with file_errors("JA009", f"<jar> {jar}"):
        ours = is_relative(jar) or ctx.app.pinned(jar) or ctx.files.is_mounted(jar)
        if ours and (has_scheme(jar) or ctx.app.exists(jar) or not Path(jar).is_absolute()):
            return stage_file(ctx, jar, staged, tag="jar").as_uri()
    return jar
