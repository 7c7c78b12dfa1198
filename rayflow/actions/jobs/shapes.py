"""The fields of the records among payloads, kept so that newer code cannot misread them.

Pickle fills a named tuple or a slotted dataclass by position, and leaves a field that was added unset.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any

from rayflow.model.errors import InputError

Shapes = list[tuple[type, tuple[str, ...]]]

_PLAIN = {int, float, str, bytes, bool, range, type(None)}
_SAMPLED = 16


def shapes_in(sample: Any, kinds: Collection[type]) -> Shapes:
    """Of a page's items, which are of those kinds, and of what one of them holds."""
    if _PLAIN.issuperset(kinds):
        return []
    return [(kind, names) for kind in {*kinds, *_kinds_in(sample, 3)} if (names := _fields(kind))]


def check_shapes(shapes: Shapes) -> None:
    for kind, names in shapes:
        if (now := _fields(kind)) != names:
            raise InputError(
                f"{kind.__name__} had the fields ({', '.join(names)}), and has ({', '.join(now)})"
            )


def _fields(kind: type) -> tuple[str, ...]:
    if issubclass(kind, tuple):
        return tuple(getattr(kind, "_fields", ()))
    return tuple(getattr(kind, "__dataclass_fields__", ()))


def _kinds_in(thing: Any, depth: int) -> Iterator[type]:
    if type(thing) in _PLAIN or not depth:
        return
    yield type(thing)
    if isinstance(thing, dict | list | tuple):
        parts = iter(thing.values() if isinstance(thing, Mapping) else thing)
    else:
        parts = (getattr(thing, name, None) for name in _fields(type(thing)))
    for part in islice(parts, _SAMPLED):
        yield from _kinds_in(part, depth - 1)
