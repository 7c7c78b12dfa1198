"""The body of an action: an XML element as plain data."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

TRACED = "rayflow:traced"
"""The namespace of the bodies that tracing a Python workflow makes."""


@dataclass(frozen=True, slots=True)
class Element:
    tag: str
    """The local name, without a namespace."""
    text: str = ""
    """All of the element's own text, around comments and children, not trimmed."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    children: tuple["Element", ...] = ()
    namespace: str = ""
    line: int | None = None

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def find(self, tag: str) -> "Element | None":
        return next((child for child in self.children if child.tag == tag), None)

    def value(self, tag: str, default: str = "") -> str:
        """The trimmed text of the first child of that name."""
        child = self.find(tag)
        return default if child is None else child.text.strip()

    def values(self, tag: str) -> list[str]:
        return [child.text.strip() for child in self.all(tag)]

    def properties(self, tag: str = "configuration") -> dict[str, str]:
        """The `<property>` entries under the children of that name. A later one wins."""
        return {
            entry.value("name"): entry.value("value")
            for block in self.all(tag)
            for entry in block.all("property")
        }

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def map_text(self, change: Callable[[str], str]) -> "Element":
        """Changes each text and attribute by itself, so no result can alter the structure."""
        text = change(self.text)
        attributes = {name: change(value) for name, value in self.attributes.items()}
        children = tuple([child.map_text(change) for child in self.children])
        return Element(self.tag, text, attributes, children, self.namespace, self.line)
