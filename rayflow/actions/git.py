"""The `git` action: a clone, copied to the destination."""

import os
import re
import shlex
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from rayflow.actions import clients
from rayflow.actions.command_lines import holds_secret, warn_of_secrets
from rayflow.actions.context import ActionContext
from rayflow.actions.programs import run_program
from rayflow.actions.ssh import ssh_command
from rayflow.actions.staging import file_errors, fix_line_endings, prepare, private_folder, write_private
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome, Succeeded

_WITH_LOGIN = re.compile(r"(?P<scheme>https?://)(?P<login>[^/]*)@(?P<host>[^/]*)(?P<path>.*)", re.DOTALL)


def run(ctx: ActionContext) -> Outcome:
    git = clients.require(ctx.site, "git")
    clone, branch = ctx.scratch / "clone", ctx.body.value("branch")
    # Other transports, such as ext::, run a command that the URI names.
    env = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
    identity = _identity(ctx)
    if identity or clients.locate(ctx.site, "ssh"):
        env["GIT_SSH_COMMAND"] = shlex.join([*ssh_command(ctx), *identity])
    options = [f"--branch={branch}"] if branch else []
    uri, login = _without_login(ctx, ctx.body.value("git-uri"))
    warn_of_secrets(ctx, [*options, uri], "write it as https://user:password@host/..., or use <key-path>")
    finished = run_program(ctx, [git, *login, "clone", "--quiet", *options, "--", uri, str(clone)], env=env)
    if finished.status:
        raise finished.failure("JA018")

    _check_links(clone.resolve())
    # A password in the URI must not be copied with the clone.
    config = clone / ".git/config"
    config.write_bytes(re.sub(rb"(url = \"?https?://)[^/\s]*@", rb"\1", config.read_bytes()))
    # After the clone, so that the last good copy is not deleted if the server is down.
    prepare(ctx)
    destination = ctx.body.value("destination-uri")
    with file_errors("JA018", "<destination-uri>"):
        ctx.files.upload(clone, destination)
    ctx.say(f"copied the clone to {destination}")
    return Succeeded()


def _without_login(ctx: ActionContext, uri: str) -> tuple[str, list[str]]:
    """The URI less its user and password, and the options by which git finds those in a file."""
    found = _WITH_LOGIN.fullmatch(uri)
    if not found or not (":" in found["login"] or holds_secret(ctx, found["login"])):
        return uri, []
    user, password = (quote(unquote_to_bytes(part), safe="") for part in found["login"].partition(":")[::2])
    entry = f"{found['scheme']}{user}:{password}@{found['host']}\n"
    helper = shlex.join(["store", f"--file={write_private(private_folder(ctx) / 'login', entry)}"])
    # The empty one turns off the worker's own helpers, which would keep the password.
    options = ["-c", "credential.helper=", "-c", f"credential.helper={helper}"]
    return found.expand(r"\g<scheme>\g<host>\g<path>"), options


def _check_links(clone: Path) -> None:
    """The copy follows links, so none may lead to a worker's own files, or into a loop."""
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
        fix_line_endings(key)
    return ["-i", str(key), "-o", "IdentitiesOnly=yes"]
