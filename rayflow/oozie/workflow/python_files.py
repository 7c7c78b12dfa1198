"""Checks the Python files that a workflow's actions name, without importing them."""

import os
from functools import cache, partial
from pathlib import Path

from rayflow.files.text_files import read_bytes
from rayflow.model.errors import did_you_mean
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.workflow.outline import Outline
from rayflow.oozie.workflow.schema import OWN_KINDS

_TAGS = ("function", "class", "start", "poll", "cancel")


def check_python_files(outline: Outline, folder: Path, diagnostics: Diagnostics) -> None:
    """Skips modules, absolute paths and EL, which can only be resolved on a worker."""
    problem_with = cache(partial(_problem_with, folder))  # Many actions name the same file.
    children = (child for _, body in outline.actions if body.tag in OWN_KINDS for child in body.children)
    for child in children:
        if child.tag not in _TAGS or not (text := child.text.strip()) or "${" in text:
            continue
        place, _, name = text.rpartition(":")
        if not (place and name):
            diagnostics.error(child, f"{text!r} names no Python object; write file.py:Name or module:Name")
        elif place.endswith(".py") and not place.startswith("/") and (problem := problem_with(place)):
            diagnostics.error(child, problem)


def _problem_with(folder: Path, place: str) -> str | None:
    if Path(os.path.normpath(place)).parts[0] == "..":
        return f"{place} lies outside the app's folder, and a run has only what is inside"
    if not os.path.isfile(folder / place):  # noqa: PTH113 (false for a name too long)
        others = [path.name for path in folder.glob("*.py")]
        return f"there is no file {place} among the app's files{did_you_mean(place, others)}"
    source = read_bytes(folder / place)
    try:
        compile(source, place, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"{place} cannot be imported: {error}"
    return None
