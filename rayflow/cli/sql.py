"""`rayflow sql`."""

import io
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rayflow.cli.options import CommonOptions, option
from rayflow.model.errors import InputError

if TYPE_CHECKING:
    from rayflow.files.filesystem import Files


def sql(
    common: CommonOptions,
    statements: Annotated[str | None, typer.Argument(help="Hive statements. - is standard input.")] = None,
    file: Annotated[Path | None, option("FILE", "Runs the statements in a file.", "-f", "--file")] = None,
    defines: Annotated[list[str] | None, option("NAME=VALUE", "Sets a variable.", "-D")] = None,
    database: Annotated[str, option("NAME", "The database to start in.")] = "default",
    header: Annotated[bool, option(None, "Prints the names of the columns too.", "--header")] = False,
) -> None:
    """Runs Hive statements on the tables that hive actions use, and prints rows with tabs between cells."""
    from rayflow.files.filesystem import Files
    from rayflow.files.text_files import read_text
    from rayflow.hive.invocation import Invocation
    from rayflow.hive.output import Format
    from rayflow.hive.terminal import run_in_terminal

    if (statements is None) == (file is None):
        raise InputError("give either statements, or a file of them with -f")
    call = Invocation(database=database, format=Format(has_header=header))
    for pair in defines or ():
        name, equals, call.variables[name] = pair.partition("=")
        if not (name and equals):
            raise InputError(f"-D takes NAME=VALUE, not {pair!r}")
    if file:
        call.scripts.append((file.name, read_text(file, 2**26)))
    else:
        call.scripts.append(("sql", sys.stdin.read() if statements == "-" else str(statements)))
    files = Files(common.settings.mounts)
    run_in_terminal(call, common.settings.site, files, files.download, partial(_run_command, files))


def _run_command(files: "Files", words: Sequence[str]) -> int:
    """Outside an action there may be no `hadoop` for `dfs`, and a real one would not follow the mounts."""
    from rayflow.actions.hadoop.fs_shell import commands
    from rayflow.actions.hadoop.fs_shell.call import Call, UnsupportedError
    from rayflow.hive.connection import OnlyHiveError
    from rayflow.hive.terminal import run_program

    match words:
        case ["hadoop", "fs", command, *rest] | ["hdfs", "dfs", command, *rest]:
            call = Call(command.removeprefix("-"), rest, files, io.BytesIO(), sys.stdout.buffer, sys.stderr)
            try:
                return commands.run(call)
            except UnsupportedError as error:
                raise OnlyHiveError(str(error)) from None
    return run_program(words)
