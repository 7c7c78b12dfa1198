"""Keeps the passwords and tokens among a run's parameters out of what people read."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote

HIDDEN = "***"

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_WORD = re.compile(
    r".*(password|passwd|passphrase|secret|token|(api|access|secret|private)key)|pwd|pw|credentials?|authorization"
)
_PLAINLY_SECRET = re.compile(r"passw|passphrase|secret|(api|access|auth|private).?(key|token)", re.IGNORECASE)
# password_file says where a secret is, and partition_key is no secret.
_ABOUT_A_SECRET = re.compile(
    "file|path|dir|class|url|uri|endpoint|name|alias|id|type|count|size|length|limit|ttl|enabled|skip|provider"
)
_PLAIN_KEY = re.compile(
    "partition|sort|primary|foreign|unique|join|group|merge|row|shard|split|update|public|map|input|output|"
    "object|cache|date|idempotency|dedup|lookup|index|record|business|natural|surrogate|first|second|single"
)
_URL_PASSWORD = re.compile(r"(://[^/:@\s]{0,256}:)([^/\s]{1,1024})(?=@)")
_NAME = re.compile(r"(?<![\w.-])(?:([\w.-]{1,256})=|--([\w.-]{1,256})\s+(?=[^\s-]))")
_VALUE = re.compile(r"""\"([^"\n]{0,4096})"|'([^'\n]{0,4096})'|([^\s;&'"]*)""")
_SHORTEST = 4
_SHORTEST_INSIDE_A_WORD = 8


def is_secret(name: str) -> bool:
    """Whether a name such as `db_password`, `apiKey` or `fs.s3a.secret.key` stands for a secret."""
    words = [word.lower() for word in _WORD.findall(name[-256:])]
    if not words or _ABOUT_A_SECRET.fullmatch(words[-1]):
        return False
    if any(_SECRET_WORD.fullmatch(word) for word in words):
        return True
    return len(words) > 1 and words[-1] in ("key", "pass") and not _PLAIN_KEY.fullmatch(words[-2])


class Masker:
    """Hides secret parameters by their values, and any password that stands in a URL.

    A value of under four characters is hidden among the parameters only: it would garble every text.
    """

    def __init__(self, params: Mapping[str, object]) -> None:
        self._params = params
        found = {form for secret in _secrets(params, hidden=False) for form in _spellings(secret)}
        patterns = [_pattern(form) for form in sorted(found, key=len, reverse=True)]
        self._known = re.compile("|".join(patterns)) if patterns else None

    @property
    def knows_secrets(self) -> bool:
        return self._known is not None

    def text(self, text: str) -> str:
        text = self._known.sub(HIDDEN, text) if self._known else text
        return _URL_PASSWORD.sub(rf"\1{HIDDEN}", text) if "@" in text else text

    def params(self) -> dict[str, Any]:
        return dict(self._hide(self._params, is_secret))

    def handed_down(self, params: Mapping[str, str]) -> dict[str, str]:
        """What to add to a child's parameters, so that a secret stays one under the name it has there."""
        hide = Masker(params).text
        found = (self._known.findall(hide(value)) for value in params.values() if self._known)
        unknown = sorted({secret for secrets in found for secret in secrets})
        taken = len(params)
        return {f"rayflow.inherited.secret.{at}": secret for at, secret in enumerate(unknown, taken)}

    def value(self, value: Any) -> Any:
        """A JSON value, such as captured output. There `token` or `user_key` is most likely just data."""
        return self._hide(value, lambda name: bool(_PLAINLY_SECRET.search(name)) and is_secret(name))

    def _hide(self, value: Any, by_name: Callable[[str], bool]) -> Any:
        if isinstance(value, Mapping):
            return {
                name: HIDDEN if by_name(str(name)) and _is_set(each) else self._hide(each, by_name)
                for name, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._hide(each, by_name) for each in value]
        return self.text(value) if isinstance(value, str) else value


def secrets_in(text: str) -> Iterator[str]:
    """Those that a URL, a JDBC address or a command line holds."""
    for found in _URL_PASSWORD.finditer(text):
        yield from (found[2], unquote(found[2]))
    at = 0
    while name := _NAME.search(text, at):
        at = name.end()
        if is_secret(name[1] or name[2]) and (value := _VALUE.match(text, at)):
            at = value.end()
            yield "".join(value.groups(""))


def hide_inside(argument: str) -> str:
    """One argument of a command, without the password in its URL or the value of its `password=...`."""
    parts = re.split("([;&])", _URL_PASSWORD.sub(rf"\1{HIDDEN}", argument))
    for at, part in enumerate(parts):
        if name := next((found for found in _NAME.finditer(part) if is_secret(found[1] or found[2])), None):
            parts[at] = part[: name.end()] + HIDDEN
    return "".join(parts)


def _is_set(value: object) -> bool:
    return str(value).strip().lower() not in ("", "none", "true", "false")


def _secrets(value: object, *, hidden: bool) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from _secrets(each, hidden=hidden or is_secret(str(name)))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _secrets(each, hidden=hidden)
    elif hidden:
        yield str(value).strip()
    elif isinstance(value, str):
        yield from secrets_in(value)


def _spellings(secret: str) -> Iterator[str]:
    """As programs print it: plain, in a URL, in JSON, by Python, by a shell, or one line at a time."""
    if len(secret) < _SHORTEST or not _is_set(secret):
        return
    data = secret.encode(errors="replace")
    yield from (secret, quote(data, safe=""), quote_plus(data), json.dumps(secret)[1:-1], repr(secret)[1:-1])
    yield from (secret.replace("'", "'\"'\"'"), secret.replace("'", "'\\''"))
    yield from (line.strip() for line in secret.splitlines() if len(line.strip()) >= _SHORTEST_INSIDE_A_WORD)


def _pattern(form: str) -> str:
    """A short password such as `hive` leaves `archive` alone, but not `-phive`."""
    if len(form) >= _SHORTEST_INSIDE_A_WORD or not form.isalnum():
        return re.escape(form)
    return rf"(?:(?<![^\W_])|(?<=-\w)){re.escape(form)}(?![^\W_])"
