"""XML files as `Element` trees. Nothing but the given bytes is ever read."""

import re
from contextlib import suppress
from pathlib import Path

from lxml import etree

from rayflow.files.text_files import check_length, read_bytes
from rayflow.model.element import Element
from rayflow.model.errors import DefinitionError, Problem

MAX_DEPTH = 64

_HEAD_BYTES = 65_536
_SPACE_BEFORE = re.compile(rb"(?:\xef\xbb\xbf)?(\s+)(?=<\?xml)")


def read_xml(path: Path) -> Element:
    return parse_xml(read_bytes(path), str(path))


def root_tag(path: Path) -> str | None:
    """The tag of a file's first element, without reading all of it. None if it does not begin as XML."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return None
    parser = etree.XMLPullParser(["start"], resolve_entities=False, load_dtd=False, no_network=True)
    with suppress(etree.XMLSyntaxError):
        parser.feed(head[space.end() :] if (space := _SPACE_BEFORE.match(head)) else head)
    return next((str(node.tag).rpartition("}")[2] for _, node in parser.read_events()), None)


def parse_xml(data: bytes, path: str) -> Element:
    """Raises `DefinitionError` for malformed XML. `path` is only for messages."""
    skipped = 0
    if space := _SPACE_BEFORE.match(check_length(data, path)):
        data, skipped = data[space.end() :], space[1].count(b"\n")
    if not data.strip():
        raise DefinitionError(Problem(path, None, "the file is empty"))
    parser = etree.XMLParser(
        resolve_entities=False, load_dtd=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        line = error.lineno + skipped if error.lineno else None
        raise DefinitionError(Problem(path, line, f"malformed XML: {_explain(error.msg)}", "E0700")) from None
    doctype = root.getroottree().docinfo.internalDTD
    if (doctype is not None and doctype.entities()) or next(root.iter(etree.Entity), None) is not None:
        message = "entities from a DOCTYPE are never loaded; use a property instead"
        raise DefinitionError(Problem(path, 1 + skipped, message, "E0700"))

    def convert(node: etree._Element, depth: int) -> Element:
        line = (node.sourceline or 0) + skipped
        if depth > MAX_DEPTH:
            raise DefinitionError(Problem(path, line, f"elements nest deeper than the limit of {MAX_DEPTH}"))
        namespace, _, tag = str(node.tag).rpartition("}")
        return Element(
            tag=tag,
            text="".join([node.text or "", *(child.tail or "" for child in node)]),
            attributes={name: value for name, value in node.items() if not name.startswith("{")},
            children=tuple([convert(child, depth + 1) for child in node]),
            namespace=namespace[1:].strip(),
            line=line,
        )

    return convert(root, 1)


def _explain(message: str) -> str:
    cause = " ".join(re.sub(r", line \d+, column \d+$", "", message).split())
    if "EntityRef" in cause:
        return "a bare '&'; write it as &amp;, or as 'and' in an expression"
    if "invalid element name" in cause or "Unescaped '<'" in cause:
        return "a bare '<'; write it as &lt;, or as 'lt' in an expression"
    if "XML_PARSE_HUGE" in cause:
        return "a text is longer than the limit of 10 MB, or elements nest too deeply"
    if re.search("(?i)encoding|UTF-8", cause):
        return f"{cause}; save the file as UTF-8, or name its encoding in <?xml ... encoding=...?>"
    return cause
