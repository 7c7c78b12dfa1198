"""The `git` action: a clone, copied to the destination."""

import os
import re
import shlex
from pathlib import Path

from rayflow.actions import clients
from rayflow.actions.context import ActionContext
from rayflow.actions.programs import run_program
from rayflow.actions.ssh import ssh_command
from rayflow.actions.staging import file_errors, mend_script, prepare, private_folder
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome, Succeeded


def run(ctx: ActionContext) -> Outcome:
    git = clients.require(ctx.site, "git")
    clone, branch = ctx.scratch / "clone", ctx.body.value("branch")
    # Other transports, such as ext::, run a command that the URI names.
    env = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
    identity = _identity(ctx)
    if identity or clients.locate(ctx.site, "ssh"):
        env["GIT_SSH_COMMAND"] = shlex.join([*ssh_command(ctx), *identity])
    options = [f"--branch={branch}"] if branch else []
    finished = run_program(
        ctx, [git, "clone", "--quiet", *options, "--", ctx.body.value("git-uri"), str(clone)], env=env
    )
    if finished.status:
        raise finished.failure("JA018")

    _check_links(clone.resolve())
    # A password in the URI must not land among the data.
    config = clone / ".git/config"
    config.write_bytes(re.sub(rb"(url = \"?https?://)[^/\s]*@", rb"\1", config.read_bytes()))
    # Only now, so that a server that is down does not cost the last good copy.
    prepare(ctx)
    destination = ctx.body.value("destination-uri")
    with file_errors("JA018", "<destination-uri>"):
        ctx.files.upload(clone, destination)
    ctx.say(f"copied the clone to {destination}")
    return Succeeded()


def _check_links(clone: Path) -> None:
    """The copy has what a link leads to in its place. That must be neither a worker's file nor endless."""
    links = [path for path in clone.rglob("*") if path.is_symlink()]
    for link in links:
        target = Path(os.path.realpath(link))
        if not (target.is_relative_to(clone) and target.exists()):
            problem = "leads to nothing in the repository"
        elif any(other.is_dir() and other.is_relative_to(target) for other in links):
            problem = "leads to a folder that holds a link to a folder"
        else:
            continue
        raise ActionError("JA018", f"the link {link.relative_to(clone)} cannot be copied: it {problem}")


def _identity(ctx: ActionContext) -> list[str]:
    if not (path := ctx.body.value("key-path")):
        return []
    key = private_folder(ctx) / "key"
    with file_errors("JA018", "<key-path>"):
        ctx.app.fetch(path, key)
        key.chmod(0o600)
        mend_script(key)
    return ["-i", str(key), "-o", "IdentitiesOnly=yes"]
