"""The release's store: a copy to open, and the pickles in it."""

import base64
import pickle
import pickletools
import re
import shutil
import sqlite3
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.formats.release.make import WORK

HERE = Path(__file__).parent
same_python = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="it holds Python 3.11's bytecode")
_START = re.compile(rb"\x80[\x04\x05]\x95")


def restore(work):
    """Gives the home folder. The runs' code is beside it, as it was when they ran."""
    shutil.copytree(HERE / "apps", work)
    shutil.copytree(HERE / "storage", (home := work / "home") / "storage")
    with closing(sqlite3.connect(home / "rayflow.db")) as database:
        dump = (HERE / "rayflow.sql").read_text(encoding="utf-8")
        database.executescript(dump.replace(str(WORK), str(work)))
    return home


def pickles():
    """Each one once, from rows, values, pages, packs, payloads, ledgers and snapshots."""
    return list(dict.fromkeys(each for data in _contents() for each in _pickles_in(data)))


def _contents():
    for text in re.findall(r'"([A-Za-z0-9+/]{16,}=*)"', (HERE / "rayflow.sql").read_text(encoding="utf-8")):
        if len(text) % 4 == 0:
            yield base64.b64decode(text)
    for path in sorted(each for each in (HERE / "storage").rglob("*") if each.is_file()):
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.namelist())
        elif path.suffix == ".parquet":
            cells = (cell for row in pq.read_table(path).to_pylist() for cell in row.values())
            yield from (cell for cell in cells if isinstance(cell, bytes))
        else:
            yield path.read_bytes()


def _pickles_in(data):
    end = 0
    while start := _START.search(data, end):
        operations = list(pickletools.genops(data[start.start() :]))
        end = start.start() + operations[-1][2] + len(pickle.STOP)
        yield data[start.start() : end]
        for _, argument, _ in operations:
            if isinstance(argument, bytes):
                yield from _pickles_in(argument)


def names_in(data):
    """What a pickle names of rayflow's, as `module:name`, or as `module` for a module. Nothing is loaded."""
    memo, pushed = [], [None]
    for operation, argument, _ in pickletools.genops(data):
        if operation.name == "MEMOIZE":
            memo.append(pushed[-1])
        elif operation.name == "STACK_GLOBAL":
            pushed.append(name := f"{pushed[-2]}:{pushed[-1]}")
            if name.startswith("rayflow."):
                yield name
        elif operation.name != "FRAME":
            pushed.append(memo[argument] if operation.name.endswith("BINGET") else argument)
            if pushed[-2] == "cloudpickle.cloudpickle:subimport" and pushed[-1].startswith("rayflow"):
                yield pushed[-1]
