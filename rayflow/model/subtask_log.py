"""A subtask's log: the start and the end of what it has printed, and how much is left out between them."""

import re

from rayflow.model.growing_text import settled
from rayflow.model.secret_masking import Masker

MAX_LOG = 8_000
_GAP = re.compile(r"\n… ([\d,]+) characters left out …\n")
_GAP_ROOM = 60


def shortened(log: str, masker: Masker) -> str:
    """Cuts a log that has outgrown `MAX_LOG`. It masks first, or the cut could leave a part of a secret."""
    if masker.knows_secrets or masker.spans(log):
        end = settled(masker, log)
        if len(log := masker.text(log[:end]) + log[end:]) <= MAX_LOG:
            return log
    head, left_out, rest = _parts(log)
    if not left_out:
        head, rest = log[: (cut := MAX_LOG // 2 - _GAP_ROOM)], log[cut:]
    tail = rest[-MAX_LOG // 2 :]
    return f"{head}{_gap(left_out + len(rest) - len(tail))}{tail}"


def since(log: str, position: int) -> tuple[str, int]:
    """What a reader who has seen `position` characters of the output is shown next, and its new position."""
    head, left_out, tail = _parts(log)
    tail_start = len(head) + left_out
    missed = tail_start - max(position, len(head))
    text = head[position:] + (_gap(missed) if missed > 0 else "") + tail[max(0, position - tail_start) :]
    return text, max(position, tail_start + len(tail))


def _gap(count: int) -> str:
    return f"\n… {count:,} characters left out …\n"


def _parts(log: str) -> tuple[str, int, str]:
    # A masker may have changed the head's length. Such a line in the tail is the subtask's own.
    if gap := _GAP.search(log, 0, MAX_LOG // 2 + 10 * _GAP_ROOM):
        return log[: gap.start()], int(gap[1].replace(",", "")), log[gap.end() :]
    return log, 0, ""
