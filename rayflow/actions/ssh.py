"""The `ssh` action."""

import getpass
import math
import re
import shlex

from rayflow.actions import clients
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
    'env "$@" 3<&-; s=$?; kill -KILL $w; exit $s'
)


def run(ctx: ActionContext) -> Outcome:
    host = ctx.body.value("host")
    if not re.fullmatch(r"([\w.\\@-]+@)?[\w.:%-]+", host) or host.startswith("-"):
        raise ActionError("COULD_NOT_RESOLVE_HOST", f"<host> must be host or user@host, not {host!r}")
    if "@" not in host and ctx.files.user != getpass.getuser():
        host = f"{ctx.files.user}@{host}"
    wrapper = _CANCELLABLE.format(grace=math.ceil(ctx.action.policy.grace))
    variables = shlex.join(f"{name}={value}" for name, value in attempt_variables(ctx).items())
    # The words are for sh, whatever the user's login shell is.
    remote = shlex.join(["sh", "-c", f"set -- {variables} {remote_words(ctx.body)}; {wrapper}"])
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
