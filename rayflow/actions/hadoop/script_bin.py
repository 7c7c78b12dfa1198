"""The folder of the commands that stand in for Hadoop's. It is made once on a node, for all attempts."""

import hashlib
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from rayflow.actions import clients
from rayflow.actions.hadoop.script_env import STATE_FILE, VARIABLE
from rayflow.oozie import script_commands

_ALWAYS = (*script_commands.HIVE, *script_commands.SPARK)
"""These need the site's settings even where they are installed."""


def to_supply(search_path: str) -> tuple[str, ...]:
    """The commands that a program with this PATH needs."""
    seen = set().union(*map(_commands_in, search_path.split(os.pathsep))).difference(_ALWAYS)
    installed = {name for name in seen if shutil.which(name, path=search_path)}
    return tuple(name for name in script_commands.ALL if name not in installed)


def _commands_in(folder: str) -> frozenset[str]:
    """Every action asks this of each folder on its PATH, and those seldom change."""
    try:
        found = os.stat(folder := folder or ".")  # noqa: PTH116 (for speed)
    except (OSError, ValueError):
        return frozenset()
    return _commands_as_of(folder, found.st_ino, found.st_ctime_ns)


@lru_cache(256)
def _commands_as_of(folder: str, *_version: int) -> frozenset[str]:
    try:
        return frozenset(script_commands.ALL).intersection(os.listdir(folder))  # noqa: PTH208 (for speed)
    except OSError:  # A folder can be searched without being readable.
        return frozenset(script_commands.ALL)


def folder_with(names: tuple[str, ...], python: str | None, cache: Path) -> Path:
    """`python` is the program that the name `python` is to run, if the site has chosen one."""
    folder, scripts = _layout(names, python, os.environ.get("PYTHONPATH", ""), cache)
    with suppress(FileNotFoundError):
        if scripts.keys() <= set(os.listdir(folder)):  # noqa: PTH208 (for speed)
            return folder
    # File by file, so that workers may race, and one that a cleaner of old files took comes back.
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        for name, text in scripts.items():
            (file := Path(staging, name)).write_text(text)
            file.chmod(0o500)
            file.rename(folder / name)
    return folder


@lru_cache(16)
def _layout(
    names: tuple[str, ...], python: str | None, python_path: str, cache: Path
) -> tuple[Path, dict[str, str]]:
    """The folder, which is named after its contents, and each script's text."""
    scripts = dict.fromkeys(names, _start_script(python_path))
    if python:  # Not a link, by which an environment's Python would not find its packages.
        scripts["python"] = f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n'
    digest = hashlib.blake2b(repr(scripts).encode(), digest_size=8).hexdigest()
    return cache / f"{digest}-{clients.SUPPLIED}" / "bin", scripts


def _start_script(python_path: str) -> str:
    # A script may set PYTHONPATH or PYTHONHOME for a Python of its own, so the worker's are written in.
    path = [str(Path(clients.__file__).parents[2]), *filter(None, python_path.split(os.pathsep))]
    code = (
        f"import sys; sys.path[:0] = {path!r}; from {__package__}.script_main import main; sys.exit(main())"
    )
    # Each attempt reaches it through a link of its own, so a caller may pass on nothing but PATH.
    return (
        '#!/bin/sh\nown="${0%/bin/*}"\n'
        f'case $own in /*) [ -f "$own/{STATE_FILE}" ] && export {VARIABLE}="$own";; esac\n'
        f'exec {shlex.join([sys.executable, "-EPc", code])} "${{0##*/}}" "$@"\n'
    )
