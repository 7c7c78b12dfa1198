"""A job's properties: the files that hold them, and the `${name}` inside their values."""

import re
import secrets
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import starmap
from pathlib import Path

import javaproperties

from rayflow.files.text_files import NOT_TEXT, NOT_UTF8, decode, read_bytes
from rayflow.model.element import Element
from rayflow.model.errors import DefinitionError, InputError, Problem
from rayflow.oozie import el
from rayflow.oozie.el.secrets import joined, pieces_of
from rayflow.oozie.el.values import brief
from rayflow.oozie.xml_parser import parse_xml

MAX_SUBSTITUTIONS = 1000
"""The most substitutions in one value."""
MAX_WORK = 256 * 2**20
"""The most characters copied while substituting in one job's properties."""

REFERENCE = re.compile(r"\$\{([^}$ ]+)\}")
# While a literal value is part of another, two of Unicode's non-characters stand for its `$` and `{`.
_HIDE = str.maketrans("${", "\ufdd0\ufdd1")
_SHOW = str.maketrans("\ufdd0\ufdd1", "${")
_BREAKS_OUT = re.compile(r"""['"\\(}]""")
# Likewise, a secret reference is replaced by its number between two of these, which no input can guess.
_DELIMITER = secrets.token_hex(16)
_NEEDED_EARLY = re.compile(
    r"rayflow\..*|(user|group)\.name|nameNode|oozie\.(libpath|job\.acl|.*\.(notification\.url|application\.path))"
)


def read_properties(path: Path) -> dict[str, str]:
    """A Java properties file or, if its name ends in `.xml`, a Hadoop configuration. Values are trimmed."""
    parse = parse_configuration if path.suffix.lower() == ".xml" else parse_properties
    return parse(read_bytes(path), str(path))


def parse_properties(data: bytes, path: str) -> dict[str, str]:
    properties = {}
    line = 1
    try:
        # Bytes that are not UTF-8 do no harm in a comment, so they are judged entry by entry.
        for entry in javaproperties.parse(decode(data)):
            if isinstance(entry, javaproperties.KeyValue):
                if NOT_TEXT.search(entry.key + entry.value):
                    raise DefinitionError(Problem(path, line, NOT_UTF8))
                properties[entry.key] = entry.value.strip()
            line += len(re.findall(r"\r\n?|\n", entry.source))
    except javaproperties.InvalidUEscapeError:
        message = "a \\u here is not a \\uXXXX escape; write a backslash as \\\\"
        raise DefinitionError(Problem(path, line, message)) from None
    return properties


def parse_configuration(data: bytes, path: str) -> dict[str, str]:
    root = parse_xml(data, path)
    if root.tag != "configuration":
        raise DefinitionError(Problem(path, root.line, f"expected <configuration>, not <{root.tag}>"))
    return dict(_entries(root, path))


def _entries(block: Element, path: str) -> Iterator[tuple[str, str]]:
    for child in block.children:
        if child.tag == "configuration":
            yield from _entries(child, path)
        elif child.tag != "property":
            remedy = "; other files are never included, so list it as a <job-xml>" * (child.tag == "include")
            message = f"expected <property>, not <{child.tag}>{remedy}"
            raise DefinitionError(Problem(path, child.line, message))
        elif child.value("name") and child.find("value"):
            yield child.value("name"), child.value("value")


def configuration_element(properties: Mapping[str, str]) -> Element:
    return Element("configuration", children=tuple(starmap(_property_element, properties.items())))


# Thousands of actions can inherit the same properties, and they share one copy of each.
@lru_cache(maxsize=4096, typed=True)
def _property_element(name: str, value: str) -> Element:
    return Element("property", children=(Element("name", name), Element("value", value)))


def resolve(properties: Mapping[str, str], literal: Collection[str] = ()) -> dict[str, str]:
    """Every value with its `${name}` replaced, from the left and up to the first name that is not set.

    Nothing in the value of a property named in `literal` is replaced, there or wherever it is inserted.
    A value that names a secret becomes an `el.Reference`. A literal one names none, unless it is one already.
    """
    substitution = _Substitution(properties, literal)
    resolved = {name: substitution.value(name) for name in properties}
    for name in filter(_NEEDED_EARLY.fullmatch, naming_secrets(resolved)):
        raise InputError(f"{name} cannot name a secret, since it is needed before there is a worker")
    return resolved


def naming_secrets(properties: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(name for name, value in properties.items() if isinstance(value, el.Reference))


def with_references(stored: Mapping[str, str], names: Collection[str]) -> Mapping[str, str]:
    """Turns the stored text of the properties in `names` back into secret references."""
    return {**stored, **{name: el.reference_in(stored[name]) for name in names}} if names else stored


def resolve_as_hadoop(properties: Mapping[str, str], literal: Collection[str] = ()) -> dict[str, str]:
    """Like `resolve`, for Hadoop's own configuration, in which `secret(...)` is only text."""
    substitution = _Substitution(properties, literal, has_secrets=False)
    return {name: substitution.value(name) for name in properties}


def resolve_one(name: str, properties: Mapping[str, str], literal: Collection[str] = ()) -> str:
    return _Substitution(properties, literal).value(name)


def derived_from(properties: Mapping[str, str], literal: Collection[str]) -> frozenset[str]:
    """`literal`, plus the properties that include one of those values, and so are literal once resolved."""
    substitution = _Substitution(properties, literal)
    for name in properties if literal else ():
        substitution.value(name)
    return frozenset(literal) | substitution.derived


def circular(properties: Mapping[str, str]) -> set[str]:
    """The properties whose values lead back to themselves, as `stage=${stage}` does."""
    mentions = {name: REFERENCE.findall(value) for name, value in properties.items()}

    def returns_to(name: str) -> bool:
        seen, pending = set[str](), list(mentions[name])
        while pending and len(seen) <= MAX_SUBSTITUTIONS and name not in seen:
            if (other := pending.pop()) not in seen:
                seen.add(other)
                pending += mentions.get(other, ())
        return name in seen

    return set(filter(returns_to, properties))


class _Substitution:
    """Secret references are replaced by placeholders first, so no inserted text can form a new one."""

    def __init__(
        self, properties: Mapping[str, str], literal: Collection[str], *, has_secrets: bool = True
    ) -> None:
        self.literal = frozenset(literal)
        self.derived: set[str] = set()
        self.work = 0
        self._given, self._references = properties, list[str]()
        self.properties = {n: self._with_placeholders(n) for n in properties} if has_secrets else properties

    def _with_placeholders(self, name: str) -> str:
        text = self._given[name]
        if name in self.literal:
            return self._as_placeholder(text)
        try:
            return "".join(
                piece
                if isinstance(piece, str)
                else self._as_placeholder(el.render_with_references(piece.source, {}))
                for piece in pieces_of(text)
            )
        except el.UnsetVariableError:
            cause = "here an expression with a secret can read no variable; write ${name} beside it"
            raise InputError(f"the property '{name}': {cause}") from None
        except el.ELError as error:
            raise InputError(f"the property '{name}': {error}") from None

    def _as_placeholder(self, text: str) -> str:
        if not isinstance(text, el.Reference):
            return text
        self._references.append(text)
        return f"{_DELIMITER}{len(self._references) - 1}{_DELIMITER}"

    def value(self, name: str) -> str:
        if name in self.literal:
            return self._given[name]
        pieces = enumerate(self._substituted(name).split(_DELIMITER))
        return joined(self._references[int(piece)] if at % 2 else piece for at, piece in pieces)

    def _substituted(self, name: str) -> str:
        text = self.properties[name]
        inserted: list[str] = []
        while (match := REFERENCE.search(text)) and match[1] in self.properties:
            inserted.append(match[1])
            part = self.properties[match[1]]
            if match[1] in self.literal and _could_form_expression(part, text[: match.start()]):
                self.derived.add(name)
                part = part.translate(_HIDE)
            text = text[: match.start()] + part + text[match.end() :]
            self.work += len(text)
            if match[1] == name or len(inserted) > MAX_SUBSTITUTIONS or self.work > MAX_WORK:
                raise InputError(
                    f"the property '{name}' refers to itself, or grows past the limit of "
                    f"{MAX_SUBSTITUTIONS:,} substitutions: {brief(' -> '.join([name, *inserted[:8]]))}"
                )
        return text.translate(_SHOW) if name in self.derived else text


def _could_form_expression(part: str, before: str) -> bool:
    """Whether `part`, inserted after `before`, could begin an expression or alter an open one."""
    is_inside = before.rfind("${") > before.rfind("}")
    return "$" in part or "{" in part or (is_inside and bool(_BREAKS_OUT.search(part)))
