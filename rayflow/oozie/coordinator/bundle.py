"""bundle.xml, turned into the model."""

from rayflow.model.element import Element
from rayflow.model.schedule import Bundle, Member
from rayflow.oozie import el
from rayflow.oozie.coordinator.fields import FieldReader, not_empty
from rayflow.oozie.coordinator.times import read_time


def read_definition(root: Element, fields: FieldReader) -> Bundle | None:
    """Returns None if there are errors, or if the file is only being checked."""
    functions = {"bundle:conf": el.Function(fields.properties.get, (str,))}
    name = fields.read(root, "name", str, functions)
    kick_off_time = (root.find("controls") or root).find("kick-off-time")
    kick_off = fields.read(kick_off_time, None, lambda text: read_time(text) if text else None, functions)
    members: dict[str, Member] = {}
    for element in root.all("coordinator"):
        member, enabled = _member(element, fields, functions)
        if member.name in members:
            fields.diagnostics.error(element, f"there are two coordinators named '{member.name}'", "E1304")
        elif enabled and member.name:
            members[member.name] = member
    if fields.checking or fields.diagnostics.errors:
        return None
    if not members:
        fields.diagnostics.error(root, "none of the bundle's coordinators is enabled", "E1318")
    return Bundle(name or "", tuple(members.values()), kick_off)


def _member(element: Element, fields: FieldReader, functions: el.Functions) -> tuple[Member, bool]:
    own = {
        fields.read(entry.find("name"), None, str, functions): fields.read(
            entry.find("value"), None, str, functions, el.render_with_references
        )
        for block in element.all("configuration")
        for entry in block.all("property")
    }
    # As in Oozie, an empty value sets nothing. An unreadable one counts as set, so it is reported only once.
    given = {name: value or "" for name, value in own.items() if name and value != ""}
    properties = {**fields.properties, **given}
    # A coordinator's name and `enabled` may use its own properties too.
    inner = fields.with_properties(properties)
    name = inner.read(element, "name", not_empty, functions)
    enabled = inner.read(element, "enabled", str.lower, functions)
    if enabled not in (None, "true", "false"):
        fields.diagnostics.warn(element, f"enabled is {enabled!r}, so as in Oozie it is off: only true is on")
    if inner.read(element, "critical", str.lower, functions) == "true":
        fields.diagnostics.warn(element, "critical has no effect, as in Oozie: the others go on if it fails")
    app_path = fields.read(element.find("app-path"), None, not_empty, functions)
    return Member(name or "", app_path or "", properties), enabled in (None, "true")
