"""Loads a coordinator or a bundle from its app and its properties."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from rayflow.files.filesystem import Files
from rayflow.files.text_files import MAX_BYTES, read_bytes
from rayflow.files.uris import Uri, is_relative
from rayflow.model.element import Element
from rayflow.model.errors import DefinitionError, InputError, Problem
from rayflow.model.schedule import Bundle, Coordinator
from rayflow.oozie.apps import PATH_PROPERTIES, App, Kind, locate_uri, name_node_of
from rayflow.oozie.coordinator import bundle, reader
from rayflow.oozie.coordinator.fields import FieldReader
from rayflow.oozie.coordinator.schema import check_schema
from rayflow.oozie.diagnostics import Diagnostics, in_order
from rayflow.oozie.parameters import (
    check_parameters,
    defaults,
    over_defaults,
    read_config_default,
    with_parameters,
)
from rayflow.oozie.properties import derived_from, resolve
from rayflow.oozie.xml_parser import parse_xml


def check_definition(root: Element, diagnostics: Diagnostics) -> None:
    """Reports what is wrong in a coordinator or a bundle, as far as that shows without properties."""
    check_schema(root, diagnostics)
    check_parameters(root, diagnostics)
    if root.tag == "bundle-app":
        bundle.read_definition(root, FieldReader(diagnostics, None))
    elif all(root.attributes.get(name) == "" for name in ("frequency", "start", "end")):
        diagnostics.warn(
            root, "frequency, start and end are blank: this is a form to be filled in, and cannot run"
        )
    else:
        reader.read_definition(root, FieldReader(diagnostics, None), fetch=None)


def load_coordinator(app: App, files: Files, site_zone: str = "UTC") -> tuple[Coordinator, list[Problem]]:
    """The coordinator and any warnings. Raises one `DefinitionError` with every problem.

    `site_zone` is the setting site.processing_timezone.
    """
    root, fields = _open(app)
    files = files_of(app.uri, fields.properties, files)
    coordinator = reader.read_definition(
        root, fields, lambda path: files.read_bytes(prefer_local(app, path, files), MAX_BYTES), site_zone
    )
    fields.diagnostics.raise_errors()
    assert coordinator, "a definition that cannot be read has errors"
    return replace(coordinator, literal=tuple(sorted(fields.literal))), in_order(fields.diagnostics.warnings)


def load_bundle(app: App) -> tuple[Bundle, list[Problem]]:
    root, fields = _open(app)
    loaded = bundle.read_definition(root, fields)
    fields.diagnostics.raise_errors()
    assert loaded, "a definition that cannot be read has errors"
    return loaded, in_order(fields.diagnostics.warnings)


def load_members(
    app: App, loaded: Bundle, files: Files, staging: Path, site_zone: str = "UTC"
) -> tuple[list[tuple[App, Coordinator]], list[Problem]]:
    """Loads each coordinator under the name that the bundle gives it. Raises all problems at once."""
    members: list[tuple[App, Coordinator]] = []
    errors: list[Problem] = []
    warnings: list[Problem] = []
    for member in loaded.members:
        try:
            child = locate_child(app, member.app_path, "coordinator", member.properties, files, staging)
            coordinator, child_warnings = load_coordinator(child, files, site_zone)
        except DefinitionError as error:
            errors += error.problems
        except InputError as error:
            errors.append(Problem(app.label, None, f"the coordinator '{member.name}': {error}"))
        else:
            members.append((child, replace(coordinator, name=member.name)))
            warnings += child_warnings
    if errors:
        raise DefinitionError(*in_order(errors))
    return members, in_order(warnings)


def locate_child(
    app: App, app_path: str, kind: Kind, properties: Mapping[str, str], files: Files, staging: Path
) -> App:
    """The app that a coordinator's or a bundle's `<app-path>` names."""
    files = files_of(app.uri, properties, files)
    found = locate_uri(
        prefer_local(app, app_path, files), properties, files, staging, kind=kind, literal=app.literal
    )
    if is_relative(app_path) or not found.uri.startswith("file:") or app_path.startswith("file:"):
        return found
    # It was read from the folder that stands for the parent's URI, and keeps the name that it was given.
    uri = files.resolve(app_path)
    folder = uri.removesuffix(f"/{found.definition}")
    return replace(found, uri=folder, properties={**found.properties, PATH_PROPERTIES[kind]: uri})


def prefer_local(app: App, path: str, files: Files) -> str:
    """The URI to read: what lies in the app's own folder comes from the copy that the user pointed at."""
    if is_relative(path):
        local = (app.folder / path).resolve()
        return f"file://{local}" if local.exists() else path
    top, wanted = Uri.parse(app.uri), Uri.parse(files.resolve(path))
    if top.contains(wanted) and (local := app.folder.joinpath(*wanted.parts[len(top.parts) :])).exists():
        return f"file://{local}"
    return path


def files_of(app_uri: str, properties: Mapping[str, str], files: Files) -> Files:
    """Returns `files` with the app's user, and with its name node for paths that have no scheme."""
    name_node = name_node_of(app_uri, properties) or files.default_fs
    return Files(files.mounts, name_node, user=properties.get("user.name") or files.user)


def _open(app: App) -> tuple[Element, FieldReader]:
    diagnostics = Diagnostics(app.label)
    root = parse_xml(read_bytes(app.path), app.label)
    check_schema(root, diagnostics)
    check_parameters(root, diagnostics)
    supplied = over_defaults(read_config_default(Path(app.label), diagnostics, app.kind), app.properties)
    given = over_defaults(defaults(root), supplied)
    unset = with_parameters(root, supplied, diagnostics).keys() - given.keys()
    try:
        return root, FieldReader(
            diagnostics, resolve(given, app.literal), derived_from(given, app.literal), unset
        )
    except InputError as error:
        diagnostics.error(None, str(error))
        raise diagnostics.failure() from None
