"""Masks a log that is still being written, and is passed on in pieces that need not end with a line."""

import codecs
import re

from rayflow.model.secret_masking import HIDDEN, Masker

LOOK_BACK = 4096
"""More than the longest URL in which a masker finds a password."""

_LAST_WORD = re.compile(r"\S*")
_MAY_GET_A_SECRET = re.compile(r"://|jdbc:oracle|callbacks|[Ss]ig(?:nature)?=")
"""What a masker hides by its form alone follows one of these, and is recognised only once it is whole."""
_OPEN_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-9;?]*)?\Z")


def settled(masker: Masker, text: str) -> int:
    """The length of the start of `text` that is masked the same way whatever is written next."""
    start = max(0, len(text) - LOOK_BACK)
    tail = text[start:]
    word = _LAST_WORD.match(tail[::-1])
    assert word
    held = (each.search(tail, len(tail) - word.end()) for each in (_MAY_GET_A_SECRET, _OPEN_TERMINAL_CODE))
    end = min([len(tail) - masker.unfinished(tail), *(each.start() for each in held if each)])
    return start + next((first for first, last in masker.spans(tail) if first < end < last), end)


def next_piece(masker: Masker, before: bytes, data: bytes, *, is_last: bool) -> tuple[bytes, int]:
    """The masked start of `data` that can be passed on now, and how many of its bytes that stands for.

    `before` is the end of what was passed on already, where a secret or its URL may have begun.
    """
    earlier = before.decode(errors="surrogateescape")
    whole = earlier + codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(data, is_last)
    start = done = len(earlier)
    end = len(whole) if is_last else max(start, settled(masker, whole))
    parts: list[str] = []
    for first, last in masker.spans(whole):
        if max(first, done) < min(last, end):
            parts += whole[done:first], HIDDEN
            done = last
    return _bytes("".join([*parts, whole[done:end]])), len(_bytes(whole[start:end]))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
