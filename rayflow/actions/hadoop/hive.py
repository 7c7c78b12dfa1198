"""The `hive` action, through Hive's own command line."""

import re

from rayflow.actions import clients
from rayflow.actions.command_lines import holds_secret, warn_of_secrets
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop import hive_on_spark
from rayflow.actions.hadoop.conf_dirs import installed, linked_copy
from rayflow.actions.hadoop.launch import Launch, hiveconf_options
from rayflow.actions.launcher_config import write_configuration
from rayflow.model.outcome import Outcome

_REFUSED = "-d --define -e -f -H --help --hiveconf --hivevar -s --silent -D"
_SITE_FILE = "hive-site.xml"
_UNNUMBERED_ERROR = "40000"


def run(ctx: ActionContext) -> Outcome:
    if hive_on_spark.is_chosen(ctx.site, "hive"):
        return hive_on_spark.run(ctx, "hive", _REFUSED)
    hive = clients.require(ctx.site, "hive")
    launch = Launch(ctx)
    configuration = {"hive.log.trace.id": f"oozie:{ctx.run_id}", **launch.configuration}
    # Hive names each job after its query, unless it is given a name.
    if configuration.get("mapreduce.job.name", "").startswith("oozie:action:"):
        del configuration["mapreduce.job.name"]
    if jars := launch.staged.jars:
        configuration.setdefault("hive.aux.jars.path", ",".join(jar.as_uri() for jar in jars))
    hidden = {name: value for name, value in configuration.items() if holds_secret(ctx, f"{name}={value}")}
    plain = {name: value for name, value in configuration.items() if name not in hidden}
    command = [hive, *hiveconf_options(plain), "-f", str(launch.script())]
    for number, word in enumerate(launch.parameters("--hivevar")):
        name, equals, value = word.partition("=")
        if equals and holds_secret(ctx, word):
            # Hive expands a variable's value too. A `set` command could not hold every character.
            hidden[key := f"rayflow.hivevar.{number // 2}.secret"] = value
            value = f"${{hiveconf:{key}}}"
        command.append(f"{name}{equals}{value}")
    _write_site_file(launch, hive, hidden)
    arguments = launch.arguments(refusing=_REFUSED)
    warn_of_secrets(ctx, arguments, "pass it in a <param> or in the <configuration>")
    finished = launch.run([*command, *arguments])
    if finished.status:
        # Oozie gives Hive's number for the error, of which an exit status holds only the last byte.
        numbers = [_UNNUMBERED_ERROR, *re.findall(r"\[Error (\d{5})\]", finished.errors)]
        whole = (number for number in reversed(numbers) if int(number) % 256 == finished.status)
        raise launch.failure(finished, next(whole, None))
    return launch.success()


def _write_site_file(launch: Launch, hive: str, secrets: dict[str, str]) -> None:
    """Writes hive-site.xml: the app's file or else the installation's, with the secrets added."""
    own = launch.ctx.scratch / _SITE_FILE
    if not (secrets or own.is_file()):
        return
    usual = installed(launch.variable("HIVE_CONF_DIR"), hive, "conf", "/etc/hive/conf")
    folder = linked_copy(launch.ctx, "hive-conf", usual, without=[_SITE_FILE])
    if secrets:
        launch.log_moved(_SITE_FILE, [f"{name}={value}" for name, value in secrets.items()])
        over = own if own.is_file() else usual and usual / _SITE_FILE
        write_configuration(folder / _SITE_FILE, secrets, over=over)
    else:
        (folder / _SITE_FILE).symlink_to(own)
    launch.env["HIVE_CONF_DIR"] = str(folder)  # It comes first on the class path.
