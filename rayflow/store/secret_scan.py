"""Searches an app's files for secrets, such as a password in job.properties, to decide on encryption."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from xml.etree import ElementTree

import javaproperties

from rayflow.model.element import Element
from rayflow.model.secret_detection import is_secret, is_set, secrets_of, urls_with_passwords

MARK = ".has-secrets"
"""A file of this name stands for secrets in files that cannot be searched, such as pickles."""
SUFFIXES = (
    ".properties", ".xml", ".json", ".py", ".sh", ".env", ".conf", ".cfg", ".ini", ".yaml", ".yml", ".toml",
    ".hql", ".sql", ".pig", ".params",
)  # fmt: skip
MOST_READ = 2**24
_UNREADABLE = (ElementTree.ParseError, ValueError, RecursionError)
_VARIABLE = re.compile(r"""\$\{\s*(?:([\w.-]+)|\w+:conf\(\s*["']([\w.-]+)["']\s*\))\s*\}""")
_LIKELY = re.compile(r"pass|pw|secret|token|key|credential|authoriz", re.IGNORECASE)
_ONLY_NAMES = {code: " " for code in range(256) if not re.match(r"[\w.-]", chr(code))}
_XML_PAIR = re.compile(
    r"(?<!\s)\s*</(?:name|arg|argument|args)>\s*<(?:value|arg|argument|args)>|(?<=\")>|(?<=<password)>"
)
_ASSIGNED = r"""["']?\s*(?::[\w |]{1,40}=\s*|[=:]\s*|[ \t]+)(?P<quote>["']?)(?P<value>[^\s"'<]*)"""
_PAIR = re.compile(rf"(?<![\w.-])(?P<name>[\w.-]{{1,256}})(?={_ASSIGNED})")


def holds_secret(names: Collection[str], read: Callable[[str], bytes]) -> bool:
    """Searches the files with these names. In `password=${a}`, the `a` may be set in any of them."""

    def text_of(name: str) -> str:
        # The names of secrets are ASCII, and without its NULs so is their UTF-16.
        return read(name).replace(b"\0", b"").decode("latin-1")

    if any(name.rpartition("/")[2] == MARK for name in names):
        return True
    oozie_files = (name for name in names if name.endswith((".properties", ".xml")))
    defined = {each for name in oozie_files for each in _properties_set_in(name, text_of(name))}

    def fill(variable: re.Match[str]) -> str:
        return "value" if (variable[1] or variable[2]) in defined else variable[0]

    return any(_has_secret(name, _VARIABLE.sub(fill, text_of(name))) for name in names)


def _properties_set_in(name: str, text: str) -> Iterator[str]:
    """The names that get a value here. One that is only passed on, as in `a=${a}`, gets none."""
    pairs: list[tuple[str, str]] = []
    with suppress(*_UNREADABLE):
        if name.endswith(".properties"):
            pairs += javaproperties.loads(text).items()
        elif "<property" in text:
            entries = (each for each in _parse_xml(text).walk() if each.tag == "property")
            pairs += ((each.value("name"), each.value("value")) for each in entries)
    return (key for key, value in pairs if is_set(value) and value != f"${{{key}}}")


def _has_secret(name: str, text: str) -> bool:
    if any("${" not in found["password"] for found in urls_with_passwords(text)):
        return True
    if not any(map(is_secret, filter(_LIKELY.search, set(text.translate(_ONLY_NAMES).split())))):
        return False  # Most files end here, many times sooner.
    lines = _XML_PAIR.sub("=", text).splitlines() if name.endswith(".xml") else text.splitlines()
    pairs = (pair for line in filter(_LIKELY.search, lines) for pair in _PAIR.finditer(line))
    # The search by line is for comments, and for files that nothing here can parse.
    return any(
        _has_literal_value(pair, name) and is_secret(pair["name"]) for pair in pairs
    ) or _parsed_has_secret(name, text)


def _parsed_has_secret(name: str, text: str) -> bool:
    """Applies the rules that a run uses to the parsed file, whatever its layout."""
    with suppress(*_UNREADABLE):
        if name.endswith(".xml"):
            return bool(secrets_of(_parse_xml(text)))
        if name.endswith(".properties"):
            return any("${" not in each for each in secrets_of(javaproperties.loads(text)))
    return False


def _parse_xml(text: str) -> Element:
    return _element(ElementTree.fromstring(text[text.find("<") :]))


def _element(node: ElementTree.Element) -> Element:
    text = "".join(filter(None, [node.text, *(child.tail for child in node)]))
    return Element(node.tag.rpartition("}")[2], text, node.attrib, tuple(map(_element, node)))


def _has_literal_value(pair: re.Match[str], file: str) -> bool:
    """Whether the value is written out, and is not a variable or a word of a sentence."""
    value, between = pair["value"], pair.string[pair.end("name") : pair.start("value")]
    is_key = pair["name"].startswith("-") or (
        file.endswith(".properties") and not pair.string[: pair.start()].strip()
    )
    is_assigned = bool(is_key or {"=", ":"} & set(between))
    is_literal = bool(pair["quote"]) or not file.endswith(".py")
    return is_assigned and is_literal and is_set(value) and not value.startswith(("$", "{"))
