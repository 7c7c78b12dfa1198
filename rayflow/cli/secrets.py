"""`secret set`, `list`, `delete` and `rotate-key`."""

import getpass
import sys
from typing import Annotated

import typer

from rayflow.cli.common import Shared, print_json
from rayflow.cli.serving import open_admin, show_table
from rayflow.model.errors import InputError
from rayflow.model.named_secret import MAX_BYTES, NamedSecret, check_name, without_line_break

SecretName = Annotated[str, typer.Argument(metavar="NAME", help="What jobs ask for it by.")]


def set_secret(
    name: SecretName,
    shared: Shared,
    from_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="Each worker reads it from its own environment.")
    ] = None,
    from_file: Annotated[
        str | None, typer.Option(metavar="PATH", help="Each worker reads it from this file of its own.")
    ] = None,
    # The parser's own refusal would quote them.
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
) -> None:
    """Stores a secret, or replaces it. The value comes from standard input or a prompt."""
    if more:
        raise InputError("a secret's value is never an argument: type it at the prompt, or pipe it in")
    check_name(name)
    if from_env is not None and from_file is not None:
        raise InputError("give --from-env or --from-file, not both")
    with open_admin(shared) as admin:
        if from_env is not None:
            secret = NamedSecret(name, "variable", from_env)
        elif from_file is not None:
            secret = NamedSecret(name, "file", from_file)
        else:
            secret = NamedSecret(name, "value", _read_value(name))
        view = admin.set_secret(secret)
    print_json(view) if shared.json else print(f"{name} is set")


def list_secrets(shared: Shared) -> None:
    """Lists the secrets, without their values."""
    with open_admin(shared) as admin:
        show_table(admin.secrets(limit=100_000), ("name", "kind", "user", "updated_at"), shared)


def delete_secret(name: SecretName, shared: Shared) -> None:
    """Removes a secret. An attempt that asks for it then fails."""
    with open_admin(shared) as admin:
        admin.delete_secret(check_name(name))
    print_json({"name": name}) if shared.json else print(f"{name} is deleted")


def rotate_key(shared: Shared) -> None:
    """Puts the store's secrets under a new key. Runs go on meanwhile."""
    with open_admin(shared) as admin:
        view = admin.rotate_key()
    advice = f"Back up {view['file']}" if view["file"] else "Take the old one out of RAYFLOW_SECRET_KEY"
    print_json(view) if shared.json else print(f"The new key is in use. {advice}")


def _read_value(name: str) -> str:
    try:
        if sys.stdin.isatty():
            return getpass.getpass(f"Value of {name}: ")
        data = sys.stdin.buffer.read(2 * MAX_BYTES)
        return without_line_break(data.decode("utf-8-sig"))
    except EOFError:
        return ""
    except UnicodeDecodeError:
        raise InputError(
            f"a secret is UTF-8 text of up to {MAX_BYTES // 1024} KB; encode other data with base64"
        ) from None
