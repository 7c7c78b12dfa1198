"""Each attempt's action XML with its expressions evaluated, which is kept only for display."""

import json
from contextlib import suppress
from typing import Any

from rayflow.model.element import Element
from rayflow.store.storage import DirectStorage, Storage, node_folder

_LONGEST = 2**20


def save(storage: Storage, run_id: str, node: str, body: Element) -> None:
    """Appends the body without a sync, and ignores errors: no action should wait or fail for this."""
    line = f"\n{json.dumps(_fields(body))}".encode()
    with suppress(OSError):
        storage.append(_key(run_id, node), line if len(line) <= _LONGEST else b"\n")


def latest(storage: DirectStorage, run_id: str, node: str) -> Element | None:
    """The last attempt's body. None if there is none, or if it was too long or cut short by a crash."""
    key = _key(run_id, node)
    tail = storage.read_log(key, max(0, storage.log_size(key) - _LONGEST), _LONGEST)
    try:
        return _element(json.loads(tail.rpartition(b"\n")[2].replace(b"\0", b"")))
    except ValueError:
        return None


def _key(run_id: str, node: str) -> str:
    return f"{node_folder(run_id, node)}/bodies"


def _fields(element: Element) -> dict[str, Any]:
    children = list(map(_fields, element.children))
    return {"tag": element.tag, "text": element.text, "attributes": element.attributes, "children": children}


def _element(fields: dict[str, Any]) -> Element:
    children = tuple(map(_element, fields["children"]))
    return Element(fields["tag"], fields["text"], fields["attributes"], children)
