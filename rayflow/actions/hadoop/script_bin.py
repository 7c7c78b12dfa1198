"""The folder of the commands that stand in for Hadoop's.

Making one takes longer than a short program does. So one that its program has left as it was is kept for
another attempt on the node. No two have it at once, since a script can write to it.
"""

import hashlib
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from secrets import token_hex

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


@contextmanager
def placed(folder: Path, names: tuple[str, ...], python: str | None, cache: Path) -> Iterator[None]:
    """Has the commands in `folder` during the block. `python` is the site's own, if it has chosen one."""
    spares, scripts = _layout(names, python, os.environ.get("PYTHONPATH", ""), cache)
    if not _take_spare(spares, folder, scripts):
        _write(folder, scripts)
        spares.mkdir(0o700, parents=True, exist_ok=True)
    yield
    if _is_intact(folder, scripts):
        with suppress(OSError):
            folder.rename(f"{spares}/{token_hex(8)}")


def _take_spare(spares: Path, folder: Path, scripts: Mapping[str, str]) -> bool:
    with suppress(FileNotFoundError):
        for name in os.listdir(spares):  # noqa: PTH208 (for speed)
            with suppress(OSError):  # Another worker has taken it.
                os.rename(f"{spares}/{name}", folder)  # noqa: PTH104 (for speed)
                if _is_intact(folder, scripts):
                    return True
                shutil.rmtree(folder)  # A cleaner of old files, or a power cut, has been at it.
    return False


def _is_intact(folder: Path, scripts: Mapping[str, str]) -> bool:
    with suppress(OSError, UnicodeError):
        entries = list(os.scandir(folder))
        if folder.is_symlink() or {each.name for each in entries} != scripts.keys():
            return False
        # Most are links to one file, which is read once.
        files = {(each.inode(), scripts[each.name]): each for each in entries}
        return all(_is_script(entry, text) for (_, text), entry in files.items())
    return False


def _is_script(entry: os.DirEntry[str], text: str) -> bool:
    is_program = entry.is_file(follow_symlinks=False) and os.access(entry, os.X_OK)
    return is_program and Path(entry).read_text() == text


def _write(folder: Path, scripts: Mapping[str, str]) -> None:
    folder.mkdir()
    written: dict[str, Path] = {}
    for name, text in scripts.items():
        if text in written:
            (folder / name).hardlink_to(written[text])
        else:
            written[text] = folder / name
            written[text].write_text(text)
            written[text].chmod(0o700)


@lru_cache(16)
def _layout(
    names: tuple[str, ...], python: str | None, python_path: str, cache: Path
) -> tuple[Path, dict[str, str]]:
    """Where the spare folders with these contents are, and each script's text."""
    scripts = dict.fromkeys(names, _start_script(python_path))
    if python:  # Not a link, by which an environment's Python would not find its packages.
        scripts["python"] = f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n'
    return cache / f"commands-{hashlib.blake2b(repr(scripts).encode(), digest_size=8).hexdigest()}", scripts


def _start_script(python_path: str) -> str:
    # A script may set PYTHONPATH or PYTHONHOME for a Python of its own, so the worker's are written in.
    path = [str(Path(clients.__file__).parents[2]), *filter(None, python_path.split(os.pathsep))]
    code = (
        f"import sys; sys.path[:0] = {path!r}; from {__package__}.script_main import main; sys.exit(main())"
    )
    # It finds its attempt by where it is, for a caller that passes on nothing but PATH.
    return (
        '#!/bin/sh\nown="${0%/bin/*}"\n'
        f'case $own in /*) [ -f "$own/{STATE_FILE}" ] && export {VARIABLE}="$own";; esac\n'
        f'exec {shlex.join([sys.executable, "-EPc", code])} "${{0##*/}}" "$@"\n'
    )
