"""`serve`, and what its keeper does: tokens and `purge`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rayflow.cli.common import Shared, print_json
from rayflow.model.units import parse_duration

if TYPE_CHECKING:
    from rayflow.client.protocol import Client

TokenName = Annotated[str, typer.Argument(metavar="NAME", help="It goes into the record of each change.")]


def serve(
    shared: Shared,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 11000,
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="A PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
) -> None:
    """Runs the gateway: it keeps time, takes triggers and adopts runs that have no owner."""
    from rayflow.gateway import server

    server.serve(shared.settings, host, port, tls_cert, tls_key)


def create_token(
    name: TokenName,
    shared: Shared,
    role: Annotated[
        str | None,
        typer.Option("--role", metavar="ROLE", help="admin, read or trigger.", show_default="read"),
    ] = None,
    app: Annotated[
        str | None, typer.Option("--app", metavar="NAME", help="The one app that it may trigger.")
    ] = None,
) -> None:
    """Makes a token and prints it, for the only time."""
    with open_admin(shared) as admin:
        made = admin.create_token(name, ("read" if app is None else "trigger") if role is None else role, app)
    print_json(made) if shared.json else print(made["token"])


def revoke_token(name: TokenName, shared: Shared) -> None:
    """Stops a token from working, at once."""
    with open_admin(shared) as admin:
        view = admin.revoke_token(name)
    print_json(view) if shared.json else print(f"{view['name']} is revoked")


def list_tokens(shared: Shared) -> None:
    """Lists the tokens, without their secrets."""
    with open_admin(shared) as admin:
        show_table(admin.tokens(limit=100_000), ("name", "role", "app", "created_by", "revoked_at"), shared)


def audit(
    shared: Shared,
    subject: Annotated[
        str | None, typer.Argument(help="A run's whole id, an app, a token or a secret.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N")] = 50,
) -> None:
    """Lists who changed what, newest first."""
    with open_admin(shared) as admin:
        show_table(admin.audit_log(subject=subject, limit=limit), ("at", "user", "verb", "subject"), shared)


def purge(
    older_than: Annotated[str, typer.Option(metavar="DURATION", help="Such as 30d.")],
    shared: Shared,
    preview: Annotated[bool, typer.Option("--preview", help="Counts the runs, and removes nothing.")] = False,
) -> None:
    """Removes the runs that ended longer ago than that, with their files, and code that nothing uses."""
    seconds = parse_duration(older_than)
    with open_admin(shared) as admin:
        done = admin.purge(seconds, preview=preview)
    what = f"Runs that ended before {done['before']} and {'would be' if preview else 'were'} removed"
    print_json(done) if shared.json else print(f"{what}: {done['runs']:,}")


@contextmanager
def open_admin(shared: Shared) -> "Iterator[Client]":
    """The local store needs no token, so one that is lost can be replaced there."""
    if shared.settings.url:
        from rayflow.client.http import HttpClient

        shared.check_for_gateway()
        with closing(HttpClient(shared.settings)) as gateway:
            yield gateway
        return
    from rayflow.client.local import LocalClient

    shared.check_for_store()
    with closing(LocalClient(shared.settings)) as client:
        yield client


def show_table(views: Sequence[Mapping[str, Any]], fields: tuple[str, ...], shared: Shared) -> None:
    from rayflow.cli.display import brief, console, table_of

    rows = (tuple(brief(view[field] or "", 100) for field in fields) for view in views)
    table = table_of(tuple(field.upper().replace("_", " ") for field in fields), rows)
    print_json(views) if shared.json else console().print(table if views else "None.")
