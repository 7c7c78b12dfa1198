"""Runs scripts for a command, with rows on standard output and all else on standard error."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from rayflow.files.filesystem import Files
from rayflow.hive.connection import Connection
from rayflow.hive.invocation import Invocation
from rayflow.hive.session import Caller
from rayflow.model.site import Site


def run_program(words: Sequence[str]) -> int:
    return subprocess.call(words, stdin=subprocess.DEVNULL)


def run_in_terminal(
    call: Invocation,
    site: Site,
    files: Files,
    fetch: Callable[[str, Path], object],
    run_command: Callable[[Sequence[str]], int] = run_program,
) -> None:
    def say(line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def run(words: Sequence[str]) -> int:
        sys.stdout.flush()
        return run_command(words)

    with (
        tempfile.TemporaryDirectory(prefix="rayflow-hive-") as private,
        Connection(site, files, marker=private, say=say) as connection,
    ):
        call.run(connection, Caller(files, Path.cwd(), Path(private), os.environ, fetch, run, print, say))
