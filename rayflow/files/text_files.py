"""Reads text files that users wrote, with a size limit, and refuses what is not UTF-8."""

import re
from pathlib import Path

from rayflow.model.errors import DefinitionError, Problem

MAX_BYTES = 16 * 2**20
"""The size limit of a definition or a properties file."""
NOT_UTF8 = "this is not UTF-8; save the file as UTF-8"

# UTF-16 without a byte-order mark is valid UTF-8, but for its NULs.
NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
"""Finds what was not UTF-8 in the result of `decode`."""


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DefinitionError(Problem(str(path), None, f"cannot be read: {cause}")) from None
    return check_length(data, str(path), limit)


def check_length(data: bytes, path: str, limit: int = MAX_BYTES) -> bytes:
    if len(data) > limit:
        raise DefinitionError(Problem(path, None, f"is larger than the limit of {limit // 2**20} MiB"))
    return data


def decode(data: bytes) -> str:
    """Keeps bytes that are not UTF-8 as surrogates, so that the caller can say where they are."""
    return data.decode("utf-8-sig", "surrogateescape")


def as_text(data: bytes, path: str) -> str:
    """Decodes, and ends every line with `\\n`. Raises `DefinitionError` if a line is not UTF-8."""
    text = re.sub(r"\r\n?", "\n", decode(data))
    if found := NOT_TEXT.search(text):
        raise DefinitionError(Problem(path, text.count("\n", 0, found.start()) + 1, NOT_UTF8))
    return text


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return as_text(read_bytes(path, limit), str(path))
