"""The `pig` action."""

import re

import javaproperties

from rayflow.actions import clients
from rayflow.actions.command_lines import take_values, warn_of_secrets, which_are_secret
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.launch import Launch
from rayflow.model.outcome import Outcome

_REFUSED = "-4 -log4jconf -e -execute -f -file -l -logfile -r -dryrun -P -propertyFile"
_READ_WHOLE = re.compile(
    r"""\s*(?:(?:_*[A-Za-z]\w*+\s*)?[^"'`A-Za-z_#=\s][^\r\n]*|_*[A-Za-z]\w*"""
    r"""|`[^`]*`|'(?:\\'|[^'])*+'|"(?:\\"|[^"])*+")\s*""",
    re.ASCII,
)
"""A parameter's value that Pig's grammar takes to its end."""


def run(ctx: ActionContext) -> Outcome:
    pig = clients.require(ctx.site, "pig")
    launch = Launch(ctx)
    launch.extend_path("PIG_CLASSPATH", launch.classpath)
    configuration = {"pig.log.trace.id": f"oozie:{ctx.run_id}", **launch.configuration}
    if jars := launch.staged.jars:
        configuration.setdefault("pig.additional.jars.uris", ",".join(jar.as_uri() for jar in jars))
    properties = launch.private_file("pig.properties", javaproperties.dumps(configuration, timestamp=False))
    details = launch.private_file("pig.log", "")
    command = [pig, "-propertyFile", str(properties), "-file", str(launch.script())]
    words = [*launch.parameters("-param"), "-logfile", str(details), *launch.arguments(refusing=_REFUSED)]
    finished = launch.run([*command, *_without_secrets(launch, words)])
    if finished.status:
        # Pig keeps its stack traces in this file, which goes with the working folder.
        ctx.log.write(details.read_bytes())
        raise launch.failure(finished, "2")  # Oozie gives this one code, whatever the status.
    return launch.success()


def _without_secrets(launch: Launch, words: list[str]) -> list[str]:
    """Moves parameters to a file if one has a secret. All move, since they can refer to each other."""
    taken, others = take_values(words, "-param", "-p")
    warn_of_secrets(launch.ctx, others, "pass it in a <param> or in the <configuration>")
    pairs = [pair for _, pair in taken]
    if not any(which_are_secret(launch.ctx, pairs)):
        return words
    return [*others, "-param_file", str(launch.words_file("pig.params", pairs, _as_line))]


def _as_line(pair: str) -> str:
    """In a file, Pig would take the rest of a value such as `two words` for another parameter."""
    name, _, value = pair.partition("=")
    return pair if _READ_WHOLE.fullmatch(value) else "{}='{}'".format(name, value.replace("'", r"\'"))
