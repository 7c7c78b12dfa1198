"""The environment variables that a step may read."""

import os
import re
from collections.abc import Iterable

READERS = frozenset({"environ", "getenv", "expandvars"})
_IN_TEXT = re.compile(r"\$\{?(\w+)")
_OF_THE_RUN = ("RAY_", "RAYFLOW_")


def named_by(texts: Iterable[str]) -> list[tuple[str, str]]:
    """With their values. A text names those that begin or end with its words: a name may be put together.

    Ray's and rayflow's own differ in every run, and so count only by their whole names.
    """
    whole = set(texts)
    parts = {text.strip("_").upper() for text in whole}
    parts.update(name.upper() for text in whole if "$" in text for name in _IN_TEXT.findall(text))
    return sorted(
        (name, value)
        for name, value in os.environ.items()
        if name in whole or not (name.startswith(_OF_THE_RUN) or parts.isdisjoint(_ends_of(name)))
    )


def _ends_of(name: str) -> set[str]:
    words = name.upper().split("_")
    return {"_".join(end) for at in range(len(words)) for end in (words[: at + 1], words[at:])} - {""}
