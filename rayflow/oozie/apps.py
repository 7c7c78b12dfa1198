"""Finds the app that a command's target or an application path stands for."""

import getpass
import glob
import os
import posixpath
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rayflow.files.errors import FilesError
from rayflow.files.filesystem import Files
from rayflow.files.uris import Uri, base_name, is_relative, parent_of
from rayflow.model.errors import DefinitionError, InputError, NotFoundError, Problem, did_you_mean
from rayflow.oozie.properties import REFERENCE, read_properties, resolve_one
from rayflow.oozie.xml_parser import read_xml, root_tag

Kind = Literal["workflow", "coordinator", "bundle"]

PATH_PROPERTIES: Mapping[Kind, str] = {
    "bundle": "oozie.bundle.application.path",
    "coordinator": "oozie.coord.application.path",
    "workflow": "oozie.wf.application.path",
}
"""Outermost first, so that a folder with a coordinator and its workflow counts as a coordinator app."""
KINDS: Mapping[str, Kind] = {f"{kind}-app": kind for kind in PATH_PROPERTIES}
"""By the tag of a definition's root."""

MAX_DOWNLOAD_BYTES = 2**30
MAX_DOWNLOAD_FILES = 20_000


@dataclass(frozen=True, slots=True)
class App:
    kind: Kind
    folder: Path
    """The app's folder on this host."""
    definition: str
    """The name of the definition's file in that folder."""
    uri: str
    """The folder as Oozie would name it."""
    properties: dict[str, str]
    """The properties as given. `${name}` is replaced later, once the app's own defaults are known."""
    literal: frozenset[str] = frozenset()
    """The properties whose values are never expanded."""

    @property
    def path(self) -> Path:
        return self.folder / self.definition

    @property
    def label(self) -> str:
        """The definition's path for a message: relative, if it lies under the working folder."""
        relative = os.path.relpath(self.path)
        return str(self.path) if relative.startswith("..") else relative


@dataclass(frozen=True, slots=True)
class _AppPath:
    """The value of an application path property, with the kind of app that it names."""

    kind: Kind
    uri: str

    @property
    def names_file(self) -> bool:
        return self.uri.lower().endswith(".xml")

    @property
    def definition(self) -> str:
        return base_name(self.uri) if self.names_file else f"{self.kind}.xml"

    @property
    def folder_uri(self) -> str:
        return parent_of(self.uri) if self.names_file else self.uri


def locate(
    target: str, overrides: Mapping[str, str], files: Files, *, staging: Path, literal: Collection[str] = ()
) -> App:
    """Finds the app for a local folder, definition or properties file. `overrides` beat its properties."""
    path = Path(os.path.abspath(target))  # noqa: PTH100 (links must not be followed)
    if not path.exists():
        siblings = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
        raise NotFoundError(f"{target} does not exist{did_you_mean(path.name, siblings)}")
    folder = path if path.is_dir() else path.parent
    names_app = is_properties(path)
    source = path if names_app else job_properties(folder)
    properties = _overlay(read_properties(source) if source else {}, overrides)
    named = _app_path_in(properties, literal, files, folder)

    if path.is_file() and not names_app:
        definition = path
    else:
        nearby = _definition_in(folder, named)
        # A folder means the app in it. A properties file means the app that it names, if that is reachable.
        if named and (not nearby or (names_app and _is_local_or_mounted(named, files))):
            return locate_uri(named.uri, properties, files, staging, kind=named.kind, literal=literal)
        if not nearby:
            raise NotFoundError(_nothing_in(folder, target))
        definition = nearby

    kind = kind_of(definition)
    uri = f"file://{definition.parent}"
    if named and "${" not in named.uri and not named.uri.startswith("file:"):
        meant = _definition_in(folder, named)
        uri = named.folder_uri if meant and meant.parent == definition.parent else uri
    return app_at(kind, definition, uri, properties, literal)


def locate_uri(
    uri: str,
    properties: Mapping[str, str],
    files: Files,
    staging: Path,
    *,
    kind: Kind = "workflow",
    literal: Collection[str] = (),
) -> App:
    """The app at an application path, with exactly these properties. One that is not local is downloaded."""
    if unset := describe_unset_path(kind, uri):
        raise NotFoundError(unset)
    try:
        full = files.resolve(uri.strip())
        folder_uri, name = (full, f"{kind}.xml") if files.is_dir(full) else (parent_of(full), base_name(full))
        if not files.exists(f"{folder_uri}/{name}"):
            raise NotFoundError(f"there is no {kind} at {files.describe(f'{folder_uri}/{name}')}")
        folder = files.local_path(folder_uri) or _download(folder_uri, files, staging)
    except FilesError as error:
        raise NotFoundError(f"the {kind} at {uri} cannot be read: {error}") from None
    if (found := kind_of(folder / name)) != kind:
        raise InputError(f"{uri} should be a {kind}, and is a {found}")
    return app_at(kind, folder / name, folder_uri, _overlay(properties), literal, given=uri)


def app_at(
    kind: Kind,
    path: Path,
    uri: str,
    properties: Mapping[str, str],
    literal: Collection[str] = (),
    *,
    given: str | None = None,
) -> App:
    """The app whose definition is at `path` on this host, and whose folder Oozie would call `uri`.

    The application path, which `wf:appPath()` returns, keeps its spelling from `properties` or else `given`.
    If that spelling leads elsewhere, it is replaced by `uri`, or by the file's URI if it named the file.
    """
    name, own = PATH_PROPERTIES[kind], f"{uri}/{path.name}"
    spellings = [resolve_one(name, properties, literal).strip()] if name in properties else []
    spellings += [given.strip()] if given else []
    meanings = [uri, own] if path.name == f"{kind}.xml" else [own]
    fitting = (text for text in spellings if any(_spells(text, meaning) for meaning in meanings))
    usual = own if spellings and base_name(spellings[-1]) == path.name else meanings[0]
    return App(
        kind, path.parent, path.name, uri, {**properties, name: next(fitting, usual)}, frozenset(literal)
    )


def name_node_of(app_uri: str, properties: Mapping[str, Any]) -> str | None:
    """The name node for an app's paths that have no scheme: the app's own, or else `nameNode`."""
    app = Uri.parse(app_uri)
    if app.scheme not in ("", "file") and app.authority:
        return f"{app.scheme}://{app.authority}"
    return str(properties.get("nameNode", "")).strip() or None


def describe_unset_path(kind: Kind, path: str) -> str | None:
    """An error message if an application path still has a `${variable}` in it, or else None."""
    if not (unset := REFERENCE.search(path)):
        return None
    return f"the variable '{unset[1]}' in the {kind}'s path is not set; set it with -D {unset[1]}=..."


def _spells(text: str, uri: str) -> bool:
    """Whether the text names the URI, perhaps without its name node."""
    written, meant = Uri.parse(text), Uri.parse(uri)
    if is_relative(text) or posixpath.normpath(written.path) != meant.path:
        return False
    if not written.scheme:
        return meant.scheme != "file"
    return written.store == meant.store and written.host in ("", meant.host)


def is_properties(path: Path) -> bool:
    """Whether it is a job's properties, in either of Oozie's two forms."""
    return path.is_file() and (path.suffix.lower() == ".properties" or root_tag(path) == "configuration")


def job_properties(folder: Path) -> Path | None:
    return path if (path := folder / "job.properties").is_file() else None


def kind_of(path: Path) -> Kind:
    if kind := KINDS.get(root_tag(path) or ""):
        return kind
    root = read_xml(path)
    if root.tag in KINDS:
        return KINDS[root.tag]
    expected = ", ".join(f"<{tag}>" for tag in reversed(list(KINDS)))
    message = f"the root is <{root.tag}>, not one of {expected}{did_you_mean(root.tag, KINDS)}"
    raise DefinitionError(Problem(str(path), root.line, message, "E0701"))


def definition_beside(path: Path, properties: Mapping[str, str]) -> Path | None:
    """The definition near a properties file that its application path stands for."""
    return _definition_in(path.parent, _app_path_in(_overlay(properties), (), Files({}), path.parent))


def explain_absence(path: Path, properties: Mapping[str, str]) -> str:
    """The error message for a properties file for which `definition_beside` finds nothing."""
    named = _app_path_in(_overlay(properties), (), Files({}), path.parent)
    unset = named and describe_unset_path(named.kind, named.uri)
    return unset or "the definition that it names does not lie beside it; validate that file itself"


def _definition_in(folder: Path, named: _AppPath | None) -> Path | None:
    if named is None:
        usual = [folder / f"{kind}.xml" for kind in PATH_PROPERTIES if (folder / f"{kind}.xml").is_file()]
        found = usual[:1] or _definitions(folder)
    elif named.uri.startswith("file:") and Path(Uri.parse(named.folder_uri).path, named.definition).is_file():
        there = Path(Uri.parse(named.folder_uri).path, named.definition)
        here = folder / named.definition
        found = [here] if here.is_file() and not there.is_relative_to(folder) else [there]
    elif (folder / named.definition).is_file():
        found = [folder / named.definition]
    else:
        # Repositories often keep what is uploaded in a folder of its own, beside the properties.
        below = sorted(folder.glob(f"*/{glob.escape(named.definition)}"))
        found = [each for each in below if each.parent.name == base_name(named.folder_uri)] or below
    return found[0] if len(found) == 1 else None


def _definitions(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*.xml")) if root_tag(path) in KINDS]


def _nothing_in(folder: Path, target: str) -> str:
    if names := [path.name for path in _definitions(folder)]:
        return f"{target} has several definitions; name one of them: {', '.join(names)}"
    cause = f"{target} leads to no app: there is no workflow.xml, coordinator.xml or bundle.xml in {folder}"
    if any(folder.glob("*.py")) or any(folder.glob("*/__init__.py")):
        return f"{cause}. Name Python as file.py:Name, or give a gateway the folder with --entry file.py:Name"
    return cause


def _overlay(*layers: Mapping[str, str]) -> dict[str, str]:
    properties = {"user.name": getpass.getuser()}
    for layer in layers:
        if any(name in layer for name in PATH_PROPERTIES.values()):
            # A job is of one kind, so a higher layer's application path replaces one of any kind.
            properties = {
                name: value for name, value in properties.items() if name not in PATH_PROPERTIES.values()
            }
        properties |= layer
    return properties


def _app_path_in(
    properties: Mapping[str, str], literal: Collection[str], files: Files, folder: Path
) -> _AppPath | None:
    kind = next((kind for kind, name in PATH_PROPERTIES.items() if properties.get(name)), None)
    if kind is None:
        return None
    text = resolve_one(PATH_PROPERTIES[kind], properties, literal).strip()
    if is_relative(text) and os.path.exists(folder / text):  # noqa: PTH110 (false for a name too long)
        return _AppPath(kind, f"file://{os.path.normpath(folder / text)}")
    name_node = resolve_one("nameNode", properties, literal).strip() if "nameNode" in properties else None
    try:
        return _AppPath(kind, files.with_default(name_node).resolve(text))
    except FilesError as error:
        raise InputError(f"{PATH_PROPERTIES[kind]}: {error}") from None


def _is_local_or_mounted(named: _AppPath, files: Files) -> bool:
    """Whether the definition exists on this host or under a mount. No other filesystem is asked."""
    return (named.uri.startswith("file:") or files.is_mounted(named.uri)) and files.exists(
        f"{named.folder_uri}/{named.definition}"
    )


def _download(uri: str, files: Files, staging: Path) -> Path:
    size = 0
    for count, entry in enumerate(files.walk(uri), 1):
        if (size := size + entry.size) > MAX_DOWNLOAD_BYTES or count > MAX_DOWNLOAD_FILES:
            raise InputError(
                f"the app folder {uri} is over the limit of {MAX_DOWNLOAD_BYTES // 2**20:,} MiB or "
                f"{MAX_DOWNLOAD_FILES:,} files; keep data out of it"
            )
    staging.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=staging)) / (base_name(uri) or "app")
    files.download(uri, folder)
    return folder
