"""Recognises passwords and tokens by their names and by where they stand. `secret_masking` hides them."""

import dataclasses
import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

from rayflow.model.element import TRACED, Element

_PLAIN = (str, int, float)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_WORD = re.compile(
    r".*(password|passwd|passphrase|secret|token|(api|access|secret|private)key|pwd|pw)|credentials?|authorization"
)
_ENDS_IN_PASS = re.compile(r"(?!(by|com|encom|over|under|sur|tres|low|high|band|multi|one|two)pass$).+pass")
_OF_A_KEY = ("api", "access", "auth", "private", "refresh", "session", "bearer")
_PLAINLY_SECRET = re.compile(rf"passw|passphrase|secret|({'|'.join(_OF_A_KEY)}).?(key|token)")
# password_file says where a secret is, and partition_key is no secret.
_ABOUT_A_SECRET = re.compile(
    "file|path|dir|class|url|uri|endpoint|name|alias|id|type|count|size|length|limit|ttl|enabled|skip|provider|"
    "location|arn|region|version|scope|policy|mode|format|column|field|budget|exclude|"
    "timeout|interval|expiry|days|hours|minutes|seconds"
)
_PLAIN_KEY = re.compile(
    "partition|sort|primary|foreign|unique|join|group|merge|row|shard|split|update|public|map|input|output|"
    "object|cache|date|idempotency|dedup|lookup|index|record|business|natural|surrogate|first|second|single"
)
URL_PASSWORD = re.compile(
    r"(?P<before>://[^/:@\s\[]{0,256}:|\bjdbc:oracle:\w{1,8}:[^/:@\s]{1,256}/"
    # With a user such as ada@corp. In ssh://git@host:team/app@v1 there is no password.
    r"|://[^/:@\s]{1,256}@[^/:@\s\[]{1,256}:(?!\d{1,5}\b)(?=[^/\s]{1,1024}@))(?P<password>"
    # In sqlserver://db:1433;user=ada@corp there is a port, and no password.
    r"(?!\d{1,5}[;?][\w.]{1,64}=)[^/\s]{1,1024}(?=@)"
    # With a slash, as Amazon's keys can have. In http://host:8080/a@b there is only a port.
    r"|(?<=:)(?![$<{%*/\\]|\d{1,5}(?![\w~!+=^-])|(?i:\w*port)/)[^\s@\"'<>,;]{1,256}(?=@)"
    # With no host, as in Snowflake's azure://app:PASSWORD?tenant=t. A port is no password.
    r"|(?<=:)(?![\d$<{%*])[^/\s?;,\"'<>]{4,1024}(?=\?)|(?<=:)(?=\d+[A-Za-z_~-])[^/\s?;,\"'<>]{4,1024}(?=\?))"
)
_NO_PORT = re.compile(r"://[^/:\s]*+:(?!\d{1,5}[/\s])")
# As in https://TOKEN@github.com. A person's name is shorter, or has neither digits nor capitals.
_TOKEN_AS_USER = re.compile(
    r"https?://(?=[a-z_.-]{0,1024}[A-Z\d])(?P<password>[\w.~%+=-]{16,1024})(?::x-oauth-basic|:)?@", re.ASCII
)
_SIGNATURE = re.compile(r"[?&;](?:sig|(?:X-Amz-|X-Goog-)?[Ss]ignature)=(?P<password>[\w%+/=~-]{4,2048})")
NAME = re.compile(r"(?<![\w.-])(?:([\w.-]{1,256})=|--([\w.-]{1,256})\s+(?=[^\s-]))")
_SPACED_NAME = re.compile(r"(?<![\w.-])([\w.-]{1,256})[ \t]{1,16}=[ \t]{0,16}+(?!=|[\w.]{1,256}[(\[])")
"""libpq allows `password = X`. A comparison, a call or a lookup is a program's text, and no value."""
_ENTRY = re.compile(
    r"""(["'])(?P<name>[\w.-]{1,256})\1\s?:\s?(["'])(?P<value>(?:\\.|(?!\3)[^\\\n]){1,4096})\3"""
)
"""A quoted name and value, in JSON or in a dict as Python prints it."""
_HEADER = re.compile(r"uthorization: ?(?:Bearer|Basic|Token) ([\w.~+/=-]{8,4096})")
_VALUE = re.compile(r"""\"([^"\n]{0,4096})"|'([^'\n]{0,4096})'|(\{[^}\n'"]{1,4096}\}|[^\s;&'"]*)""")
"""ODBC and SQL Server quote with braces."""
_UNEXPANDED = re.compile(r"\$[{(]|^\$(\d|[A-Z_]+|[a-z_]+)$|^`")
"""An expression or a shell variable, which has no value yet."""
_REFERENCE = re.compile(r"\$\{[\w(\s]{0,256}\bsecret\s*\(")


def is_secret(name: str) -> bool:
    """Whether a name such as `db_password`, `apiKey` or `fs.s3a.secret.key` stands for a secret."""
    return _is_secret(name[-256:], "fs.azure.account.key." in name)  # The account's host follows that.


@lru_cache(4096)
def _is_secret(name: str, is_azure_key: bool) -> bool:
    """Cached, since every run of an app has the same names, and an Oozie app has hundreds."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or _ABOUT_A_SECRET.fullmatch(words[-1]):
        return False
    if any(_SECRET_WORD.fullmatch(word) for word in words) or _ENDS_IN_PASS.fullmatch(words[-1]):
        return True
    if words == ["pass"] or is_azure_key:
        return True
    return len(words) > 1 and words[-1] in ("key", "pass") and not _PLAIN_KEY.fullmatch(words[-2])


def is_plainly_secret(name: str) -> bool:
    """A stricter `is_secret` for a job's output, where `token` or `user_key` is most likely just data."""
    return bool(_PLAINLY_SECRET.search(name.lower())) and is_secret(name)


def is_set(value: object) -> bool:
    """Whether it is a real value: not empty, a boolean, a mask or a `${secret('NAME')}`."""
    text = str(value).strip()
    return text.lower() not in ("", "none", "true", "false", "***") and not _REFERENCE.match(text)


def secrets_of(given: Any) -> frozenset[str]:
    """Finds the secrets in parameters, in an action's body, or anywhere in a model object such as a spec."""
    return frozenset(filter(is_set, _search(given, is_secret, False, [])))


def secrets_of_output(output: Any) -> frozenset[str]:
    """Finds the secrets in captured output or in a JSON result."""
    return frozenset(filter(is_set, _search(output, is_plainly_secret, False, [])))


def may_hold_secret(text: str) -> bool:
    """If not, `secrets_in` finds nothing in it."""
    return ":" in text or "=" in text or "--" in text


def secrets_in(text: str, by_name: Callable[[str], bool] = is_secret) -> Iterator[str]:
    """Finds the secrets inside a text, such as a URL, a JDBC address, a command line or JSON."""
    if ":" in text or "=" in text:
        yield from _url_passwords(text)
    if ":" in text:
        yield from (entry["value"] for entry in _ENTRY.finditer(text) if by_name(entry["name"]))
        yield from _HEADER.findall(text)
    for spaced in _SPACED_NAME.finditer(text) if " =" in text or "\t=" in text else ():
        # Only the plainest names, since a query's `a.user_key = b.user_key` has this form too.
        if is_plainly_secret(spaced[1]) and (value := _VALUE.match(text, spaced.end())):
            yield "".join(value.groups(""))
    at = 0
    while ("=" in text or "--" in text) and (name := NAME.search(text, at)):
        at = name.end()
        if by_name(name[1] or name[2]) and (value := _VALUE.match(text, at)):
            at = value.end()
            if (found := "".join(value.groups(""))).strip("="):  # Base 64 can end in `pw==`.
                yield found


def secrets_in_output(text: str) -> set[str]:
    """Finds the secrets in a job's output. It is fast on long text that has none."""
    found = secrets_in(text, is_plainly_secret) if _names_a_secret(text) else _url_passwords(text)
    return set(filter(is_set, found))


def hints_at_secrets(words: str) -> bool:
    """If not, `secrets_in_output` finds nothing in any text of these words, with numbers between them."""
    return _names_a_secret(words) or any(mark in words for mark in ("://", "ig=", "ignature=", "jdbc:oracle"))


def _names_a_secret(text: str) -> bool:
    lowered = text.lower()
    has_hint = any(word in lowered for word in ("pass", "secret", *_OF_A_KEY))
    return has_hint and bool(_PLAINLY_SECRET.search(lowered))


def urls_with_passwords(text: str) -> Iterator[re.Match[str]]:
    """Finds each password, token and signature in a URL, as the group `password`."""
    # Every log line passes through here, so a cheap test comes before each search.
    if "ig=" in text or "ignature=" in text:
        yield from _SIGNATURE.finditer(text)
    if "@" in text:
        yield from _TOKEN_AS_USER.finditer(text)
    if _NO_PORT.search(text) or "jdbc:oracle" in text:
        yield from URL_PASSWORD.finditer(text)


def _url_passwords(text: str) -> Iterator[str]:
    for url in urls_with_passwords(text):
        yield from (url["password"], unquote(url["password"]))


def _search(value: object, by_name: Callable[[str], bool], is_named: bool, found: list[str]) -> list[str]:
    """Adds to `found`, and returns it. `is_named` says that the value stands under a secret's name."""
    if value is None or isinstance(value, _PLAIN):  # First, since most values are.
        if is_named:
            found.append(str(value).strip())
        elif isinstance(value, str) and may_hold_secret(value):
            found += secrets_in(value, by_name)
    elif isinstance(value, list | tuple):
        for each in value:
            _search(each, by_name, is_named, found)
    elif isinstance(value, Element):
        found += (each for each in _secrets_in_element(value) if not _UNEXPANDED.search(each))
    elif isinstance(value, dict | Mapping):
        for name, each in value.items():
            _search(each, by_name, is_named or by_name(str(name)), found)
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            _search(getattr(value, field.name), by_name, False, found)
    elif is_named:
        found.append(str(value).strip())
    return found


def _secrets_in_element(root: Element) -> Iterator[str]:
    if root.namespace == TRACED:  # It has only pickles.
        return
    for element in root.walk():
        text = element.text.strip()
        name, equals, rest = text.partition("=")
        if element.tag == "property" and is_secret(element.value("name")):
            yield element.value("value")
        elif element.tag == "password" or (
            element.tag == "param" and is_secret(element.attributes.get("name", ""))
        ):
            yield text
        elif equals and element.tag in ("env-var", "env", "param") and is_secret(name):
            yield rest.strip()
        for part in filter(may_hold_secret, (text, *element.attributes.values())):
            yield from secrets_in(part)
        words = (child.text.strip() for child in element.children if child.tag in ("arg", "argument", "args"))
        yield from (word for flag, word in pairwise(words) if is_secret_flag(flag) and word[:1] != "-")


def is_secret_flag(word: str) -> bool:
    """Whether the next word of a command is a secret."""
    return word.startswith("-") and "=" not in word and " " not in word and is_secret(word)


_OWN_SECRETS = (
    "RAYFLOW_TOKEN",
    "RAYFLOW_DATABASE_URL",
    "RAYFLOW_SECRET_KEY",
    "RAYFLOW_SITE",
    "RAYFLOW_STORAGE_URL",
    "RAYFLOW_WEBHDFS_TOKEN",
    "RAY_AUTH_TOKEN",
    "RAY_JOB_CONFIG_JSON_ENV_VAR",
    "RAY_JOB_HEADERS",
    "RAY_REDIS_PASSWORD",
)


def inherited_variables() -> dict[str, str]:
    """The environment for a program that rayflow starts: this one, without rayflow's and Ray's secrets."""
    return {name: value for name, value in os.environ.items() if not _is_own_secret(name.upper(), value)}


def _is_own_secret(name: str, value: str) -> bool:
    return name.startswith(_OWN_SECRETS) or (name.startswith("RAYFLOW_") and bool(URL_PASSWORD.search(value)))
