"""Masks secrets: replaces them with `***` in logs, errors, parameters and any other text that is shown."""

import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

from rayflow.model.secret_detection import (
    NAME,
    is_plainly_secret,
    is_secret,
    is_set,
    may_hold_secret,
    secrets_of,
    urls_with_passwords,
)
from rayflow.model.sla import ALERT_CONTACTS

HIDDEN = "***"

SHORTEST_SECRET = 4
"""A shorter value is masked only under its own name, since it would garble every text."""
_FRAGMENT = 8
_CALLBACK = re.compile(r"(?P<before>v1(?:/|%2F)callbacks(?:/|%2F))[\w-]+")
"""A callback URL can end an action, so a read token must not see it."""
_WEBHOOK = re.compile(r"(https?://[^/?\s,]+[/?])(?:(?!,https?://|,[^,/\s]+@|,\s)\S)+", re.IGNORECASE)

Span = tuple[int, int]


class Masker:
    """Masks the secrets among `params`, those that are `known`, and any password in a URL.

    Any eight consecutive characters of a secret are masked, so one that a program has cut or wrapped is too.
    """

    def __init__(self, params: Mapping[str, object] | None = None, known: Iterable[str] = ()) -> None:
        self._params = params or {}
        self.secrets = secrets_of(self._params).union(known)
        self._search = _search_for(self.secrets)

    @property
    def knows_secrets(self) -> bool:
        return self._search is not None

    def text(self, text: str) -> str:
        return _replaced(text, spans, lambda _: HIDDEN) if (spans := self.spans(text)) else text

    def spans(self, text: str) -> list[Span]:
        """The ranges of `text` that would be masked, in order."""
        found = list(self._search.spans(text)) if self._search else []
        found += (each.span("password") for each in urls_with_passwords(text) if is_set(each["password"]))
        if "callbacks" in text:
            found += ((each.end("before"), each.end()) for each in _CALLBACK.finditer(text))
        return _merged(found) if len(found) > 1 else found

    def unfinished(self, text: str) -> int:
        """How many of the last characters of `text` could be the start of a known secret."""
        return self._search.unfinished(text) if self._search else 0

    def data(self, data: bytes, *, same_size: bool = False) -> bytes:
        """Masks a log's bytes. With `same_size`, NULs pad each mask to its secret's length."""

        def hidden(secret: str) -> str:
            size = len(secret.encode(errors="surrogateescape"))
            return HIDDEN[:size].ljust(size, "\0") if same_size else HIDDEN

        text = data.decode(errors="surrogateescape")
        return _replaced(text, self.spans(text), hidden).encode(errors="surrogateescape")

    def params(self) -> dict[str, Any]:
        shown = dict(self._hide(self._params, is_secret))
        if isinstance(contacts := shown.get(ALERT_CONTACTS), str):  # A webhook's path is often its secret.
            shown[ALERT_CONTACTS] = _WEBHOOK.sub(rf"\1{HIDDEN}", contacts)
        return shown

    def value(self, value: Any) -> Any:
        """Masks a JSON value, such as captured output. There `token` or `user_key` counts as plain data."""
        return self._hide(value, is_plainly_secret)

    def _hide(self, value: Any, by_name: Callable[[str], bool]) -> Any:
        if isinstance(value, Mapping):
            return {
                self.text(name) if isinstance(name, str) else name: HIDDEN
                if by_name(str(name)) and is_set(each)
                else self._hide(each, by_name)
                for name, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._hide(each, by_name) for each in value]
        if type(value) is int and str(value) in self.secrets and len(str(value)) >= SHORTEST_SECRET:
            return HIDDEN
        return self.text(value) if isinstance(value, str) else value


class _SecretSearch:
    def __init__(self, forms: set[str]) -> None:
        long = [form for form in forms if len(form) >= _FRAGMENT]
        self._fragments = {
            form[at : at + _FRAGMENT] for form in long for at in range(len(form) - _FRAGMENT + 1)
        }
        letters = re.escape("".join(sorted({letter for form in long for letter in form})))
        # Most text has no long run of only these letters, and one regex search rules it out.
        self._runs = re.compile(f"[{letters}]{{{_FRAGMENT},}}") if long else None
        short = sorted(forms.difference(long), key=len, reverse=True)
        self._short = re.compile("|".join(map(_pattern, short))) if short else None
        self._starts = {form[:size] for form in forms for size in range(1, min(len(form), _FRAGMENT))}
        # Nearly any letter begins some fragment, and would keep the end of every line from being shown.
        self._starts |= {
            each[:size] for each in self._fragments for size in range(SHORTEST_SECRET, _FRAGMENT)
        }

    def unfinished(self, text: str) -> int:
        sizes = range(min(len(text), _FRAGMENT - 1), 0, -1)
        return next((size for size in sizes if text[-size:] in self._starts), 0)

    def spans(self, text: str) -> Iterator[Span]:
        for run in self._runs.finditer(text) if self._runs else ():
            starts = range(run.start(), run.end() - _FRAGMENT + 1)
            yield from ((at, at + _FRAGMENT) for at in starts if text[at : at + _FRAGMENT] in self._fragments)
        yield from (found.span() for found in self._short.finditer(text)) if self._short else ()


@lru_cache(64)
def _search_for(secrets: frozenset[str]) -> _SecretSearch | None:
    forms = {form for secret in secrets for form in _spellings(secret)}
    return _SecretSearch(forms) if forms else None


def _spellings(secret: str) -> Iterator[str]:
    """The forms in which programs print a secret: plain, in a URL, JSON or XML, by Python or by a shell."""
    if len(secret) >= SHORTEST_SECRET and is_set(secret):
        data = secret.encode(errors="replace")
        yield from (secret, quote(data, safe=""), quote_plus(data))
        yield from (json.dumps(secret)[1:-1], repr(secret)[1:-1], repr(data)[2:-1])
        yield from (secret.replace("'", "'\"'\"'"), secret.replace("'", "'\\''"))
        yield html.escape(secret, quote=False)


def _pattern(form: str) -> str:
    """Matches a short secret as a word: `hive` is found in `-phive`, but not in `archive`."""
    return rf"(?:(?<![^\W_])|(?<=-\w)){re.escape(form)}(?![^\W_])" if form.isalnum() else re.escape(form)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _replaced(text: str, spans: list[Span], hidden: Callable[[str], str]) -> str:
    parts, done = list[str](), 0
    for start, end in spans:
        parts += text[done:start], hidden(text[start:end])
        done = end
    return "".join([*parts, text[done:]])


def mask_argument(argument: str) -> str:
    """Masks one argument of a command: the password in its URL, or the value of its `password=...`."""
    if not (may_hold_secret(argument) or "callbacks" in argument):
        return argument
    parts = re.split("([;&])", Masker().text(argument))
    for at, part in enumerate(parts):
        if name := next((found for found in NAME.finditer(part) if is_secret(found[1] or found[2])), None):
            parts[at] = part[: name.end()] + HIDDEN
    return "".join(parts)
