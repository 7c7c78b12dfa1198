"""Checks an element tree against a table of what each element may hold."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from rayflow.model.element import Element
from rayflow.model.errors import did_you_mean
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.el.values import brief

_INVALID = "E0701"


@dataclass(frozen=True, slots=True)
class ElementRule:
    children: str = ""
    """In Oozie's order. `a` stands once, `a?` at most once, `a*` any number of times and `a+` at least once.
    `a|b*` is any mix of the two."""
    attributes: str = ""
    """`a` is required, `a?` is not."""
    open: bool = False
    """Whether children that are not listed are left for the caller to judge."""
    ordered: bool = True


Schema = Mapping[str, ElementRule]
"""By `parent/tag`, or else by `tag`. An element without an entry holds text only."""

ANYTHING = ElementRule(open=True, attributes="*")
"""For an element that is not looked into."""

COMMON: Schema = {
    "parameters": ElementRule("property*"),
    "parameters/property": ElementRule("name value? description?"),
    "configuration": ElementRule("property*"),
    "property": ElementRule("name value description?"),
    "info": ANYTHING,
}
"""What workflows, coordinators and bundles share. `info` is an SLA."""


@dataclass(frozen=True, slots=True)
class _ChildRule:
    tags: tuple[str, ...]
    required: bool
    repeats: bool


@cache
def _child_rules(children: str) -> tuple[_ChildRule, ...]:
    return tuple(
        _ChildRule(tuple(word.rstrip("?*+").split("|")), word[-1] not in "?*", word[-1] in "*+")
        for word in children.split()
    )


def check_element(element: Element, schema: Schema, diagnostics: Diagnostics, *, parent: str = "") -> None:
    """Unknown, missing and doubled elements and attributes are errors. A wrong order is a warning."""
    rule = schema.get(f"{parent}/{element.tag}") or schema.get(element.tag, ElementRule())
    if rule is ANYTHING:
        return
    _check_attributes(element, rule, diagnostics)
    if rule.children and element.text.strip():
        diagnostics.warn(element, f"the text '{brief(element.text)}' in <{element.tag}> is ignored")
    if rule.children or element.children:
        for child in _check_children(element, rule, diagnostics):
            check_element(child, schema, diagnostics, parent=element.tag)


def _check_attributes(element: Element, rule: ElementRule, diagnostics: Diagnostics) -> None:
    known = {word.rstrip("?"): word[-1] != "?" for word in rule.attributes.split()}
    hints = ""
    for name in element.attributes:
        if name not in known:
            hints += (hint := did_you_mean(name, known))
            diagnostics.error(element, f"<{element.tag}> has no attribute '{name}'{hint}", _INVALID)
    for name, required in known.items():
        if required and name not in element.attributes and f"'{name}'" not in hints:
            diagnostics.error(element, f"<{element.tag}> needs the attribute '{name}'", _INVALID)


def _check_children(element: Element, rule: ElementRule, diagnostics: Diagnostics) -> list[Element]:
    """Reports misplaced children, and returns those that belong in the element."""
    parts = _child_rules(rule.children)
    places = {tag: place for place, part in enumerate(parts) for tag in part.tags}
    counts: Counter[int] = Counter()
    known: list[Element] = []
    hints, ordered = "", rule.ordered
    for child in element.children:
        if (place := places.get(child.tag)) is None:
            if not rule.open:
                hints += (hint := did_you_mean(child.tag, places))
                hint = hint or (f"; it takes {', '.join(places)}" if places else "; it holds text only")
                diagnostics.error(child, f"<{child.tag}> does not belong in <{element.tag}>{hint}", _INVALID)
            continue
        counts[place] += 1
        if counts[place] > 1 and not parts[place].repeats:
            diagnostics.error(child, f"<{element.tag}> takes only one {_either(parts[place])}", _INVALID)
        elif ordered and known and place < places[known[-1].tag]:
            diagnostics.warn(child, f"Oozie wants <{child.tag}> before <{known[-1].tag}>")
            ordered = False
        known.append(child)
    for place, part in enumerate(parts):
        # A misspelt child is one mistake, not also a missing one.
        if part.required and not counts[place] and not any(f"'{tag}'" in hints for tag in part.tags):
            diagnostics.error(element, f"<{element.tag}> needs {_either(part)}", _INVALID)
    return known


def _either(part: _ChildRule) -> str:
    return " or ".join(f"<{tag}>" for tag in part.tags)


def templates_in(element: Element) -> Iterator[tuple[Element, str]]:
    """Each text and attribute with EL in it, at any depth, and the element that holds it."""
    for each in element.walk():
        for text in (*each.attributes.values(), each.text):
            if "${" in text:
                yield each, text
