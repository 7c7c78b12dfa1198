"""The `ssh` action."""

import getpass
import math
import re
import shlex
from itertools import dropwhile

from rayflow.actions import clients
from rayflow.actions.command_lines import shown, warn_of_secrets, which_are_secret
from rayflow.actions.context import ActionContext
from rayflow.actions.programs import attempt_variables, captured_data, run_program
from rayflow.actions.ssh_words import remote_words
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome, Succeeded

_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=accept-new",
    "ConnectTimeout=20",
    "ServerAliveInterval=30",
)
_FAILURES = {"Could not resolve": "COULD_NOT_RESOLVE_HOST", "Permission denied": "AUTH_FAILED"}

# sshd signals nothing when a connection without a terminal ends, but the command's input does close,
# however the worker went. A watcher then ends the session's process group.
_CANCELLABLE = (
    "exec 3<&0 </dev/null; "
    '(trap "" TERM; read x <&3; kill -TERM 0; sleep {grace}; kill -KILL 0) >/dev/null 2>&1 & w=$! ; '
    "{start} 3<&-; s=$?; kill -KILL $w; exit $s"
)
# `env` would have the leading NAME=value words on a command line of its own.
_EXPORTING = (
    '(while :; do case ${1%%=*} in "$1"|""|[0-9]*|*[!A-Za-z0-9_]*) break;; esac; export "$1"; shift; done; '
    'exec "$@")'
)
_FROM_INPUT = 'IFS= read -r rayflow_script && eval "$rayflow_script"'
_LINE_FEED = r"rayflow_lf=$(printf '\nx'); rayflow_lf=${rayflow_lf%x}"


def run(ctx: ActionContext) -> Outcome:
    host = ctx.body.value("host")
    if not re.fullmatch(r"([\w.\\@-]+@)?[\w.:%-]+", host) or host.startswith("-"):
        raise ActionError("COULD_NOT_RESOLVE_HOST", f"<host> must be host or user@host, not {host!r}")
    if "@" not in host and ctx.files.user != getpass.getuser():
        host = f"{ctx.files.user}@{host}"
    script, held_input = _script(ctx)
    # The words are for sh, whatever the user's login shell is.
    remote = shlex.join(["sh", "-c", script])
    finished = run_program(
        ctx,
        [*ssh_command(ctx), "-T", "--", host, remote],
        capture=ctx.body.find("capture-output") is not None,
        held_input=held_input,
    )
    if finished.status == 255:  # ssh's own failure.
        codes = (code for words, code in _FAILURES.items() if words in finished.errors)
        raise finished.failure(next(codes, "COULD_NOT_CONNECT"))
    if finished.status:
        raise finished.failure("E1111")
    return Succeeded(captured_data(ctx, finished.output, f"the command on {host}"))


def _script(ctx: ActionContext) -> tuple[str, bytes]:
    """The script for the remote sh, and its input. A command with a secret is sent as that input."""
    variables = shlex.join(f"{name}={value}" for name, value in attempt_variables(ctx).items())
    command, grace = remote_words(ctx.body), math.ceil(ctx.action.policy.grace)
    words, script = shlex.split(command), f"set -- {variables} {command}; "
    # <args> can have split a secret into words that are too short to recognise.
    if not any(which_are_secret(ctx, [*words, *ctx.body.values("command"), *ctx.body.values("args")])):
        return script + _CANCELLABLE.format(grace=grace, start='env "$@"'), b""
    ctx.say(f"sent over the connection: {shown(ctx, words)}")
    arguments = list(dropwhile(re.compile(r"\w+=").match, words))
    warn_of_secrets(ctx, arguments, "begin <command> with NAME=value to pass it to the host as a variable")
    # Every line feed stands between single quotes.
    script = script.replace("\n", """'"$rayflow_lf"'""") + _CANCELLABLE.format(grace=grace, start=_EXPORTING)
    return _FROM_INPUT, f"{_LINE_FEED}; {script}\n".encode(errors="surrogateescape")


def ssh_command(ctx: ActionContext) -> list[str]:
    """The ssh client with its options. It keeps the first value of each, so the site's come first."""
    options = (word for option in (*ctx.site.ssh_options, *_OPTIONS) for word in ("-o", option))
    return [clients.require(ctx.site, "ssh"), *options]
