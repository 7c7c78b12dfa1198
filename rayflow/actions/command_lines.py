"""Finding the secrets in a command line, which every user of the host can read."""

import shlex
from collections.abc import Sequence
from itertools import pairwise

from rayflow.actions.context import ActionContext
from rayflow.model.secret_detection import is_secret_flag, is_set, secrets_in
from rayflow.model.secret_masking import HIDDEN, mask_argument


def holds_secret(ctx: ActionContext, word: str) -> bool:
    """Whether the word has a known secret, or a value under a secret name."""
    named = (value for value in secrets_in(word) if is_set(value) and not value.startswith("${"))
    return bool(ctx.secrets.masker.spans(word)) or any(named)


def which_are_secret(ctx: ActionContext, words: Sequence[str]) -> list[bool]:
    """For each word, whether it holds a secret or follows a flag such as `--password`."""
    return [
        holds_secret(ctx, word) or (is_secret_flag(before) and is_set(word) and not word.startswith("-"))
        for before, word in pairwise(["", *words])
    ]


def warn_of_secrets(ctx: ActionContext, words: Sequence[str], remedy: str) -> None:
    """Logs a warning if arguments that cannot be moved off the command line hold a secret."""
    if any(which_are_secret(ctx, words)):
        ctx.say(f"warning: a secret is on a command line, where the host's other users can read it; {remedy}")


def take_values(words: Sequence[str], *flags: str) -> tuple[list[tuple[str, str]], list[str]]:
    """Each of `flags` with the word after it, and the words that are left."""
    taken, left, rest = list[tuple[str, str]](), list[str](), iter(words)
    for word in rest:
        if word in flags and (value := next(rest, None)) is not None:
            taken.append((word, value))
        else:
            left.append(word)
    return taken, left


def shown(ctx: ActionContext, argv: Sequence[str]) -> str:
    """The command line for the log. Each word is masked before it is quoted."""
    masker = ctx.secrets.masker
    return shlex.join(
        HIDDEN if is_secret_flag(before) else mask_argument(masker.text(word))
        for before, word in pairwise(["", *argv])
    )
