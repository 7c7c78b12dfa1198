"""The `rayflow` command: its start, and its exit codes."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from rayflow.cli.commands import AllCommands, keep_leading
from rayflow.cli.options import CommonOptions, masker, with_option_groups
from rayflow.cli.output import printable
from rayflow.model.errors import InputError, RayflowError

_OBJECTS_PER_COLLECTION = 500_000
"""Most of a command's time is imports, whose objects all stay. Python would search them again and again."""

app = typer.Typer(cls=AllCommands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(f"rayflow {metadata.version('rayflow')}")
        raise typer.Exit


_VERSION = typer.Option("--version", is_eager=True, callback=_show_version, help="Prints the version.")


@app.callback()
@with_option_groups
def _before(common: CommonOptions, version: Annotated[bool, _VERSION] = False) -> None:
    """A durable scheduler on Ray, for Oozie apps, processors and Python workflows."""
    keep_leading(common)


def main() -> None:
    """Exits with 0 on success, 1 if a run ended otherwise or something failed, and 2 on bad input."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Python's exit would search them too, for a tenth of the command's time.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As standard error is: a locale may be ASCII.
    try:
        try:
            app(prog_name="rayflow")
        finally:
            print(end="", flush=True)  # At exit, a reader that has gone would be reported as a fault.
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
    except (RayflowError, OSError) as error:
        print(f"rayflow: {printable(masker().text(str(error)))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
