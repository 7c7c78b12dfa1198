"""What a definition needs before it can run: programs, files, tables, mounts, parameters and secrets."""

import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from rayflow.files.filesystem import Files
from rayflow.files.text_files import read_bytes
from rayflow.files.uris import has_scheme
from rayflow.model.dataset import URI_VARIABLES
from rayflow.model.element import Element
from rayflow.model.errors import InputError
from rayflow.oozie import el
from rayflow.oozie.apps import PATH_PROPERTIES
from rayflow.oozie.el.secrets import pieces_of
from rayflow.oozie.needs.action_needs import ActionReader, Found
from rayflow.oozie.needs.app_search import AppSearch
from rayflow.oozie.parameters import declared, without_parameters
from rayflow.oozie.properties import REFERENCE, naming_secrets, parse_configuration
from rayflow.oozie.streaming import needs_hadoop_for
from rayflow.oozie.unsupported import unsupported_launcher
from rayflow.oozie.workflow.schema import bodies, is_known
from rayflow.oozie.xml_schema import templates_in

SMTP = "an SMTP server"
HCATALOG = "HCatalog"
LAUNCHER = "Oozie's launcher"

_CLIENTS = {
    "java": "java",
    "map-reduce": "hadoop",
    "pig": "pig",
    "hive": "hive",
    "hive2": "beeline",
    "sqoop": "sqoop",
    "spark": "spark-submit",
    "ssh": "ssh",
    "git": "git",
    "email": SMTP,
}
KINDS = ("clients", "commands", "servers", "files", "classes", "tables", "mounts", "parameters", "secrets")
_CLUSTER_URI = re.compile(r"\b(hdfs|viewfs|maprfs|gs|wasbs?|abfss?|adl|o3fs|ofs|oss)://([^/\s,;'\"#]*)")
_OWN_PATH = "${wf:appPath()}"
_PATH_ATTRIBUTES = ("path", "source", "target")
_PATH_TAGS = ("uri-template", "app-path", "destination-uri")
_PATH_PROPERTY = re.compile(r"mapred\.(in|out)put\.dir|mapreduce\.(in|out)put\.file\w+format\.\w+dir")


@dataclass(frozen=True, slots=True)
class ChildApp:
    """A sub-workflow, a coordinator's workflow or a bundle's coordinator."""

    kind: str
    path: str
    inside: bool
    """Whether the path is relative to the folder of the definition that starts it."""
    passes: frozenset[str]
    propagates: bool


@dataclass(frozen=True, slots=True)
class Requirements:
    """False as a boolean if the definition runs as it is."""

    clients: tuple[str, ...] = ()
    mounts: tuple[str, ...] = ()
    """Filesystems to `--mount`, or to have a client for. `hdfs://` is a name node that is not known yet."""
    parameters: tuple[str, ...] = ()
    """The parameters that neither the definition nor the files beside it set."""
    starts: tuple[ChildApp, ...] = ()
    secrets: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    """The other programs and the interpreters that its scripts call."""
    servers: tuple[str, ...] = ()
    """Hive's, as `jdbc:hive2://host:port`."""
    files: tuple[str, ...] = ()
    """Scripts, jars and archives that are neither in the app nor in a mounted folder."""
    classes: tuple[str, ...] = ()
    """Java classes that are in none of its jars."""
    tables: tuple[str, ...] = ()
    """Those that its queries use and do not create."""
    creates: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any(getattr(self, kind) for kind in KINDS)

    @staticmethod
    def distinct(mounts: Iterable[str]) -> tuple[str, ...]:
        found = set(mounts)
        named = any(mount.startswith("hdfs://") and mount != "hdfs://" for mount in found)
        return tuple(sorted(found - {"hdfs://"} if named else found))


def find_requirements(
    root: Element,
    properties: Mapping[str, str],
    folder: Path | None = None,
    mounts: Mapping[str, str] | None = None,
) -> Requirements:
    """Looks at one definition; `with_callers` adds its children. `folder` has its files."""
    name_node = properties.get("nameNode", "")
    for settings in root.all("global"):
        name_node = _substitute(settings.value("name-node"), properties) or name_node
    actions = root.all("action") if root.tag == "workflow-app" else []
    clients = set(_clients(body for action in actions for body in bodies(action)))
    if any(_substitute(each.text, properties).startswith(("hcat://", "${hcat:")) for each in root.walk()):
        clients.add(HCATALOG)
    found, paths = Found(), list(_filesystems(root, properties, name_node))
    for body in (body for action in actions for body in bodies(action)) if folder else ():
        assert folder
        body = body.map_text(lambda text: _substitute(text, properties))
        home = body.value("name-node") or name_node
        home = home if has_scheme(home) else ""
        files = Files(mounts or {}, home, user=properties.get("user.name"))
        libraries = filter(None, map(str.strip, properties.get("oozie.libpath", "").split(",")))
        search = AppSearch(folder, files, lambda path: _inside_app(path, properties))
        ActionReader(found, search, list(libraries)).read(body)
        paths += _cluster_roots(path if has_scheme(path) else home or "hdfs://" for path in found.paths)
        found.paths.clear()
    return Requirements(
        clients=tuple(sorted(clients | found.clients)),
        commands=tuple(sorted(found.commands)),
        servers=tuple(sorted(found.servers)),
        files=tuple(sorted(found.files)),
        classes=tuple(sorted(found.classes)),
        tables=tuple(sorted(found.tables - found.created)),
        creates=tuple(sorted(found.created)),
        mounts=Requirements.distinct(paths),
        parameters=tuple(sorted({name for name in _names(root, properties) if name not in properties})),
        starts=tuple(_starts(root, properties)),
        secrets=tuple(sorted(set(_secrets(root, properties, folder)))),
    )


def _secrets(root: Element, properties: Mapping[str, str], folder: Path | None) -> Iterator[str]:
    templates = [template for _, template in templates_in(without_parameters(root))]
    values = [properties[name] for name in naming_secrets(properties)]
    for path in (_substitute(each.text, properties) for each in root.walk() if each.tag == "job-xml"):
        with suppress(InputError, OSError):  # It may be elsewhere, or be made by an earlier action.
            file = folder and folder / (_inside_app(path, properties) or path).lstrip("/")
            values += parse_configuration(read_bytes(file), path).values() if file else ()
    for value in values:
        with suppress(el.ELError):
            templates += [piece.source for piece in pieces_of(value) if not isinstance(piece, str)]
    for template in templates:
        with suppress(el.ELError):
            yield from el.uses(template).first_arguments(el.SECRET)


def _starts(root: Element, properties: Mapping[str, str]) -> Iterator[ChildApp]:
    for element in (each for each in root.walk() if each.find("app-path")):
        propagates = root.tag != "workflow-app" or element.find("propagate-configuration") is not None
        path = _substitute(element.value("app-path"), properties)
        if path == _OWN_PATH:
            continue  # It calls itself, and so needs nothing more.
        inside = _inside_app(path, properties)
        yield ChildApp(
            "coordinator" if element.tag == "coordinator" else "workflow",
            path if inside is None else inside,
            inside is not None,
            frozenset([*element.properties(), *(properties if propagates else ())]),
            propagates,
        )


def _inside_app(path: str, properties: Mapping[str, str]) -> str | None:
    """The rest of a path that begins with the app's own folder. Such a path needs no mount."""
    own = (properties.get(name, "").strip() for name in PATH_PROPERTIES.values())
    folders = [_OWN_PATH, *(re.sub(r"(?i)(/[^/]*\.xml)?/*$", "", uri) for uri in own if uri)]
    return next((path[len(top) :] for top in folders if f"{path}/".startswith(f"{top}/")), None)


def _clients(actions: Iterable[Element]) -> Iterator[str]:
    for body in actions:
        if unsupported_launcher(body):
            yield LAUNCHER
        if body.find("streaming") and body.tag == "map-reduce":
            yield from ["hadoop", "hadoop-streaming"] if needs_hadoop_for(body) else []
        elif body.tag in _CLIENTS:
            yield _CLIENTS[body.tag]
        elif not is_known(body.tag):
            yield f"a package for <{body.tag}>"


def _names(root: Element, properties: Mapping[str, str]) -> Iterator[str]:
    yield from (entry.value("name") for entry in declared(root) if entry.value("name"))
    ignored = () if root.tag == "workflow-app" else URI_VARIABLES
    variables: set[str] = set()
    for _, template in templates_in(without_parameters(root)):
        with suppress(el.ELError):
            variables.update(el.uses(template).variables)
    left_over = {name for variable in variables for name in REFERENCE.findall(properties.get(variable, ""))}
    yield from (
        name for name in variables | left_over if name not in ignored and re.fullmatch(r"[\w.$-]+", name)
    )


def _filesystems(element: Element, properties: Mapping[str, str], name_node: str) -> Iterator[str]:
    if element.tag in ("name-node", "parameters"):
        return
    own_text = _substitute(element.text, properties)
    if element.tag == "app-path" and _inside_app(own_text, properties) is not None:
        return
    name_node = _substitute(element.value("name-node"), properties) or name_node
    paths = [element.attributes[name] for name in _PATH_ATTRIBUTES if name in element.attributes]
    if element.tag in _PATH_TAGS:
        paths.append(element.text)
    elif element.tag == "property" and _PATH_PROPERTY.fullmatch(element.value("name")):
        paths.append(element.value("value"))
    elif element.tag == "property" and _substitute(element.value("value"), properties) == name_node:
        return  # It only hands the name node on.
    texts = [own_text, *(_substitute(text, properties) for text in element.attributes.values())]
    for path in paths:
        filled = _substitute(path, properties)
        if not has_scheme(filled) and not re.match(r"\$\{\s*wf:", filled):
            texts.append(name_node if has_scheme(name_node) else "hdfs://")
    yield from _cluster_roots(texts)
    for child in element.children:
        yield from _filesystems(child, properties, name_node)


def _cluster_roots(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        for scheme, authority in _CLUSTER_URI.findall(text):
            yield f"{scheme}://{'' if '$' in authority else authority}"


def _substitute(template: str, properties: Mapping[str, str]) -> str:
    """Replaces the plain variables that are known, and leaves everything else."""
    return REFERENCE.sub(lambda match: properties.get(match[1], match[0])[:4096], template.strip())


def with_callers(found: Mapping[str, Requirements]) -> dict[str, Requirements]:
    """Adds to each definition, by path, the needs of the definitions that it starts.

    A parameter that a caller passes is no longer required of the callee.
    """
    paths = {Path(os.path.abspath(path)): path for path in found}  # noqa: PTH100 (links are not followed)
    by_last_part: dict[str, list[Path]] = {}
    for path in paths:
        for name in (path.name, path.parent.name):
            by_last_part.setdefault(name, []).append(path)
    calls: dict[str, list[tuple[str, ChildApp]]] = {}
    for path, name in paths.items():
        meant = ((_find_callee(start, path, paths, by_last_part), start) for start in found[name].starts)
        calls[name] = [(paths[callee], start) for callee, start in meant if callee]

    given: dict[str, set[str]] = {name: set() for name in found}
    pending = list(found)
    while pending:
        caller = pending.pop()
        for callee, start in calls[caller]:
            passed = start.passes | (given[caller] if start.propagates else set())
            if not passed <= given[callee]:
                given[callee] |= passed
                pending.append(callee)

    linked = {}
    for name, requirements in found.items():
        reached = [found[each] for each in _reached(name, calls)]
        joined = {kind: {need for each in reached for need in getattr(each, kind)} for kind in KINDS}
        joined["mounts"] = set(Requirements.distinct(joined["mounts"]))
        joined["tables"] -= {table for each in reached for table in each.creates}
        joined["parameters"] = set(requirements.parameters) - given[name]
        changes: dict[str, Any] = {kind: tuple(sorted(needs)) for kind, needs in joined.items()}
        linked[name] = replace(requirements, **changes)
    return linked


def _reached(first: str, calls: Mapping[str, list[tuple[str, ChildApp]]]) -> list[str]:
    reached = [first]
    for name in reached:
        reached += {callee for callee, _ in calls[name]}.difference(reached)
    return reached


def _find_callee(
    start: ChildApp, caller: Path, known: Container[Path], by_last_part: Mapping[str, list[Path]]
) -> Path | None:
    """An application path names the upload location, so this picks the file whose path ends most like it."""
    wanted = Path(start.path if start.path.lower().endswith(".xml") else f"{start.path}/{start.kind}.xml")
    if start.inside:
        return path if (path := Path(os.path.normpath(f"{caller.parent}/{wanted}"))) in known else None

    def likeness(path: Path) -> tuple[int, int]:
        return _in_common(path.parts[::-1], wanted.parts[::-1]), _in_common(path.parts, caller.parts)

    alike = [path for path in by_last_part.get(Path(start.path).name, ()) if path.name == wanted.name]
    return max(alike, key=likeness, default=None)


def _in_common(one: Sequence[str], other: Sequence[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
