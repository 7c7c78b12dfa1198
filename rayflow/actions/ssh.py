"""The `ssh` action."""

import getpass
import math
import re
import shlex

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.programs import attempt_variables, captured_data, run_program
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome, Succeeded

_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=accept-new",
    "ConnectTimeout=20",
    "ServerAliveInterval=30",
)
_QUOTED = re.compile(r"""\\.|'[^']*'|"((?:\\.|[^"\\])*)\"""", re.DOTALL)
_OPERATOR = re.compile(r"[;&|<>*]")
_EXPANSION = re.compile(r"(?<!\\)(`|\$[({]|\$[A-Za-z_]\w*)")
_HOME = re.compile(r"(?:~|\$HOME)(?=/|$)")
_FAILURES = {"Could not resolve": "COULD_NOT_RESOLVE_HOST", "Permission denied": "AUTH_FAILED"}

# sshd signals nothing when a connection without a terminal ends, but the command's input does close,
# however the worker went. A watcher then ends the session's process group.
_CANCELLABLE = (
    "exec 3<&0 </dev/null; "
    '(trap "" TERM; read x <&3; kill -TERM 0; sleep {grace}; kill -KILL 0) >/dev/null 2>&1 & w=$! ; '
    'env "$@" 3<&-; s=$?; kill -KILL $w; exit $s'
)


def run(ctx: ActionContext) -> Outcome:
    host = ctx.body.value("host")
    if not re.fullmatch(r"([\w.\\@-]+@)?[\w.:%-]+", host) or host.startswith("-"):
        raise ActionError("COULD_NOT_RESOLVE_HOST", f"<host> must be host or user@host, not {host!r}")
    if "@" not in host and ctx.files.user != getpass.getuser():
        host = f"{ctx.files.user}@{host}"
    wrapper = _CANCELLABLE.format(grace=math.ceil(ctx.action.policy.grace))
    variables = [f"{name}={value}" for name, value in attempt_variables(ctx).items()]
    remote = " ".join([shlex.join(["sh", "-c", wrapper, "sh", *variables]), *map(_quote, _words(ctx))])
    finished = run_program(
        ctx,
        [*ssh_command(ctx), "-T", "--", host, remote],
        capture=ctx.body.find("capture-output") is not None,
        hold_stdin=True,
    )
    if finished.status == 255:  # ssh's own failure.
        codes = (code for words, code in _FAILURES.items() if words in finished.errors)
        raise finished.failure(next(codes, "COULD_NOT_CONNECT"))
    if finished.status:
        raise finished.failure("E1111")
    return Succeeded(captured_data(ctx, finished.output, f"the command on {host}"))


def ssh_command(ctx: ActionContext) -> list[str]:
    """ssh keeps the first value of an option, so the site's own come first."""
    options = (word for option in (*ctx.site.ssh_options, *_OPTIONS) for word in ("-o", option))
    return [clients.require(ctx.site, "ssh"), *options]


def _words(ctx: ActionContext) -> list[str]:
    """`<command>` and `<args>` are split into words, as in Oozie. An `<arg>` is always one."""
    words = _split(ctx.body.value("command"), "command")
    if not words:
        raise ActionError("EXECUTION_FAILED", "<command> is empty")
    words += [
        part for text in ctx.body.values("args") for word in _split(text, "args") for part in word.split()
    ]
    return words + [
        re.sub(r"""^(["'])(.*)\1$""", r"\2", arg, flags=re.DOTALL) for arg in ctx.body.values("arg")
    ]


def _split(text: str, tag: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise ActionError("EXECUTION_FAILED", f"<{tag}> cannot be split into words: {error}") from None
    if syntax := _shell_syntax(text):
        raise ActionError(
            "EXECUTION_FAILED",
            f"<{tag}> has {syntax!r}, but meets no shell; put it in single quotes to pass it as text, "
            "or write <command>sh -c</command> and put the whole line in one <arg>",
        )
    return words


def _shell_syntax(text: str) -> str | None:
    """What Oozie's remote shell would have acted on, and would silently be mere text here."""
    text = re.sub(r"""(?<![^\s"])\$HOME(?![^/\s"])""", "", text)
    found = _OPERATOR.search(_QUOTED.sub(" ", text)) or _EXPANSION.search(_QUOTED.sub(r" \1 ", text))
    return found and found[0]


def _quote(word: str) -> str:
    """Only a leading home folder is left for the remote shell to expand."""
    home = _HOME.match(word)
    return f'"$HOME"{shlex.quote(word[home.end() :])}' if home else shlex.quote(word)
