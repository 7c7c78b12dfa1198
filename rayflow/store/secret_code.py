"""Whether an app's files hold a secret, as a `job.properties` with a password does."""

import re
from collections.abc import Iterable
from contextlib import suppress
from xml.etree import ElementTree

import javaproperties

from rayflow.model.element import Element
from rayflow.model.secrets import is_secret, is_set, secrets_of, urls_with_passwords

MARK = ".has-secrets"
"""A file of this name stands for secrets in files that cannot be searched, such as pickles."""
SUFFIXES = (
    ".properties", ".xml", ".json", ".py", ".sh", ".env", ".conf", ".cfg", ".ini", ".yaml", ".yml", ".toml",
    ".hql", ".sql", ".pig", ".params",
)  # fmt: skip
MOST_READ = 2**24
_LIKELY = re.compile(r"pass|pw|secret|token|key|credential|authoriz", re.IGNORECASE)
_ONLY_NAMES = {code: " " for code in range(256) if not re.match(r"[\w.-]", chr(code))}
_XML_PAIR = re.compile(
    r"(?<!\s)\s*</(?:name|arg|argument|args)>\s*<(?:value|arg|argument|args)>|(?<=\")>|(?<=<password)>"
)
_ASSIGNED = r"""["']?\s*(?::[\w |]{1,40}=\s*|[=:]\s*|[ \t]+)(?P<quote>["']?)(?P<value>[^\s"'<]*)"""
_PAIR = re.compile(rf"(?<![\w.-])(?P<name>[\w.-]{{1,256}})(?={_ASSIGNED})")


def holds_secret(files: Iterable[tuple[str, bytes]]) -> bool:
    """Each by its name, with its contents."""
    return any(name.rpartition("/")[2] == MARK or _has_one(name, data) for name, data in files)


def _has_one(name: str, data: bytes) -> bool:
    # The names are ASCII, and without its NULs so is their UTF-16.
    text = data.replace(b"\0", b"").decode("latin-1")
    if any("${" not in found["password"] for found in urls_with_passwords(text)):
        return True
    if not any(map(is_secret, filter(_LIKELY.search, set(text.translate(_ONLY_NAMES).split())))):
        return False  # Most files end here, many times sooner.
    lines = _XML_PAIR.sub("=", text).splitlines() if name.endswith(".xml") else text.splitlines()
    pairs = (pair for line in filter(_LIKELY.search, lines) for pair in _PAIR.finditer(line))
    # The search by line is for comments, and for files that nothing here can parse.
    return any(_is_given(pair, name) and is_secret(pair["name"]) for pair in pairs) or _parsed_has_one(
        name, text
    )


def _parsed_has_one(name: str, text: str) -> bool:
    """By the rules that a run has, whatever the file's layout."""
    with suppress(ElementTree.ParseError, ValueError, RecursionError):
        if name.endswith(".xml"):
            return bool(secrets_of(_element(ElementTree.fromstring(text[text.find("<") :]))))
        if name.endswith(".properties"):
            return any("${" not in each for each in secrets_of(javaproperties.loads(text)))
    return False


def _element(node: ElementTree.Element) -> Element:
    text = "".join(filter(None, [node.text, *(child.tail for child in node)]))
    return Element(node.tag.rpartition("}")[2], text, node.attrib, tuple(map(_element, node)))


def _is_given(pair: re.Match[str], file: str) -> bool:
    """Whether the value stands there itself, and not a variable or a word of a sentence."""
    value, between = pair["value"], pair.string[pair.end("name") : pair.start("value")]
    is_key = pair["name"].startswith("-") or (
        file.endswith(".properties") and not pair.string[: pair.start()].strip()
    )
    is_assigned = bool(is_key or {"=", ":"} & set(between))
    is_literal = bool(pair["quote"]) or not file.endswith(".py")
    return is_assigned and is_literal and is_set(value) and not value.startswith(("$", "{"))
