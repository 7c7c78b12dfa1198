"""`serve`, and what its keeper does: tokens and `purge`."""

from pathlib import Path
from typing import Annotated

import typer

from rayflow.cli.common import Shared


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
