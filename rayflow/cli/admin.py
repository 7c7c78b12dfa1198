"""An administrator's commands: `serve`, `token`, `secret`, `audit` and `purge`."""

import getpass
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from rayflow.cli.options import CommonOptions, Limit, option
from rayflow.cli.output import brief
from rayflow.model.errors import InputError
from rayflow.model.named_secret import MAX_BYTES, NamedSecret, check_name, without_line_break
from rayflow.model.units import parse_duration

TokenName = Annotated[str, typer.Argument(metavar="NAME", help="The audit log shows it beside each change.")]
SecretName = Annotated[str, typer.Argument(metavar="NAME", help="What jobs ask for it by.")]


def serve(
    common: CommonOptions,
    host: Annotated[str, option("ADDRESS", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, option("N", "0 takes any free one.", min=0, max=65535)] = 11000,
    tls_cert: Annotated[Path | None, option("FILE", "A PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, option("FILE", "Its private key.")] = None,
) -> None:
    """Runs the gateway: it runs schedules, takes triggers and adopts runs that have no owner."""
    from rayflow.gateway import server

    server.serve(common.settings, host, port, tls_cert, tls_key)


def create_token(
    name: TokenName,
    common: CommonOptions,
    role: Annotated[str | None, option("ROLE", "admin, read or trigger.", "--role", default="read")] = None,
    app: Annotated[str | None, option("NAME", "The one app that it may trigger.", "--app")] = None,
) -> None:
    """Makes a token and prints it. It cannot be shown again."""
    if role is None:
        role = "read" if app is None else "trigger"
    with common.admin_client() as client:
        made = client.create_token(name, role, app)
    common.print(made, made["token"])


def revoke_token(name: TokenName, common: CommonOptions) -> None:
    """Stops a token from working, at once."""
    with common.admin_client() as client:
        common.print(client.revoke_token(name), f"{name} is revoked")


def list_tokens(common: CommonOptions) -> None:
    """Lists the tokens, without their secrets."""
    with common.admin_client() as client:
        _list(common, client.tokens(limit=100_000), "name", "role", "app", "created_by", "revoked_at")


def set_secret(
    name: SecretName,
    common: CommonOptions,
    from_env: Annotated[str | None, option("VARIABLE", "Each worker reads it from its environment.")] = None,
    from_file: Annotated[str | None, option("PATH", "Each worker reads it from its own disk.")] = None,
    # The parser's own refusal of extra arguments would quote them, and they may be the secret.
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
) -> None:
    """Stores a secret, or replaces it. The value comes from standard input or a prompt."""
    if more:
        raise InputError("a secret's value is never an argument: type it at the prompt, or pipe it in")
    check_name(name)
    if from_env is not None and from_file is not None:
        raise InputError("give --from-env or --from-file, not both")
    with common.admin_client() as client:
        if from_env is not None:
            secret = NamedSecret(name, "variable", from_env)
        elif from_file is not None:
            secret = NamedSecret(name, "file", from_file)
        else:
            secret = NamedSecret(name, "value", _read_secret(name))
        common.print(client.set_secret(secret), f"{name} is set")


def _read_secret(name: str) -> str:
    try:
        if sys.stdin.isatty():
            return getpass.getpass(f"Value of {name}: ")
        return without_line_break(sys.stdin.buffer.read(2 * MAX_BYTES).decode("utf-8-sig"))
    except EOFError:
        return ""
    except UnicodeDecodeError:
        raise InputError(
            f"a secret is UTF-8 text of up to {MAX_BYTES // 1024} KB; encode other data with base64"
        ) from None


def list_secrets(common: CommonOptions) -> None:
    """Lists the secrets, without their values."""
    with common.admin_client() as client:
        _list(common, client.secrets(limit=100_000), "name", "kind", "user", "updated_at")


def delete_secret(name: SecretName, common: CommonOptions) -> None:
    """Removes a secret. An attempt that asks for it then fails."""
    with common.admin_client() as client:
        client.delete_secret(check_name(name))
    common.print({"name": name}, f"{name} is deleted")


def rotate_key(common: CommonOptions) -> None:
    """Encrypts the store's secrets with a new key. Runs go on meanwhile."""
    with common.admin_client() as client:
        view = client.rotate_key()
    advice = f"Back up {view['file']}" if view["file"] else "Take the old one out of RAYFLOW_SECRET_KEY"
    common.print(view, f"The new key is in use. {advice}")


def audit(
    common: CommonOptions,
    subject: Annotated[
        str | None, typer.Argument(help="A run's full id, an app, a token or a secret.")
    ] = None,
    limit: Limit = 50,
) -> None:
    """Lists who changed what, newest first."""
    with common.admin_client() as client:
        _list(common, client.audit_log(subject=subject, limit=limit), "at", "user", "verb", "subject")


def purge(
    older_than: Annotated[str, option("DURATION", "Such as 30d.")],
    common: CommonOptions,
    preview: Annotated[bool, option(None, "Counts the runs, and removes nothing.", "--preview")] = False,
) -> None:
    """Removes the runs that ended longer ago than that, with their files, and code that nothing uses."""
    seconds = parse_duration(older_than)
    with common.admin_client() as client:
        done = client.purge(seconds, preview=preview)
    verb = "would be" if preview else "were"
    common.print(done, f"Runs that ended before {done['before']} and {verb} removed: {done['runs']:,}")


def _list(common: CommonOptions, views: Sequence[Mapping[str, Any]], *fields: str) -> None:
    rows = ({field.upper().replace("_", " "): brief(view[field] or "") for field in fields} for view in views)
    common.print_table(views, rows, "None.")
