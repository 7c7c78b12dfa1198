"""A coordinator's datasets, its input and output events, and its input logic."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from rayflow.hive.partitions import Partition, is_partition
from rayflow.model.dataset import URI_VARIABLES, Dataset, Enough, Junction, Logic, Selection
from rayflow.model.element import Element
from rayflow.model.errors import DefinitionError, InputError, RayflowError, did_you_mean
from rayflow.oozie.coordinator.fields import FieldReader, not_empty, periods, whole_number
from rayflow.oozie.coordinator.instances import INSTANCE_SIGNATURES
from rayflow.oozie.coordinator.schema import SCHEMA
from rayflow.oozie.xml_parser import parse_xml
from rayflow.oozie.xml_schema import check_element

Fetch = Callable[[str], bytes]
"""Gives the content of an included file."""

MAX_INCLUDES = 200


@dataclass
class DatasetCatalog:
    fetch: Fetch | None
    datasets: dict[str, Dataset | None] = field(default_factory=dict)
    """By name. The value is None for a dataset that could not be read."""
    complete: bool = True
    """Whether every included file was read, so that a name which is not here is a mistake."""
    _included: list[str] = field(default_factory=list)

    def add(self, block: Element, fields: FieldReader, *, included: bool = False) -> None:
        """The coordinator's own datasets override included ones. Two included ones may not share a name."""
        for include in block.all("include"):
            self._include(include, fields)
        for element in block.all("async-dataset"):
            self.datasets[element.attributes.get("name", "")] = None
            fields.unsupported(element, "an <async-dataset> cannot be used, in Oozie or in rayflow")
        for element in block.all("dataset"):
            name = element.attributes.get("name", "")
            if included and name in self.datasets:
                fields.diagnostics.error(element, f"the dataset '{name}' is defined twice in included files")
            self.datasets[name] = _dataset(element, name, fields)

    def _include(self, include: Element, fields: FieldReader) -> None:
        path = fields.read(include, None, not_empty)
        if path is None or self.fetch is None:
            self.complete = False
            return
        try:
            if path in self._included:
                raise InputError("it is included twice, or includes itself")
            if len(self._included) >= MAX_INCLUDES:
                raise InputError(f"more than {MAX_INCLUDES} files are included")
            self._included.append(path)
            root = parse_xml(self.fetch(path), path)
            if root.tag != "datasets":
                raise InputError(f"it holds <{root.tag}>, not <datasets>")
        except DefinitionError as error:
            fields.diagnostics.errors += error.problems
        except RayflowError as error:
            fields.diagnostics.error(include, f"cannot include {path}: {error}", "E1001")
        else:
            inner = fields.of_file(path)
            check_element(root, SCHEMA, inner.diagnostics)
            self.add(root, inner, included=True)
            return
        self.complete = False


def _dataset(element: Element, name: str, fields: FieldReader) -> Dataset | None:
    period = fields.period(element, "frequency", periods)
    initial = fields.time(element, "initial-instance")
    zone = fields.zone(element)
    uri = fields.first_pass(element.find("uri-template"), {}, URI_VARIABLES)
    flag = fields.read(element.find("done-flag"), None, str) if element.find("done-flag") else "_SUCCESS"
    if uri and is_partition(uri):
        flag = ""  # A partition is complete once it is in the metastore.
        try:
            Partition.parse(re.sub(r"\$\{[^}]*\}", "0", uri))
        except InputError as error:
            fields.diagnostics.error(element, f"the dataset '{name}': {error}", "E1021")
    if period and initial and zone and uri is not None and flag is not None:
        return Dataset(name, uri, period, initial, zone, fields.processing_zone, flag)
    return None


def read_events(
    block: Element | None, tag: str, catalog: DatasetCatalog, fields: FieldReader
) -> dict[str, Selection | None]:
    """Reads `<data-in>` or `<data-out>` elements by name. The value is None for one that has errors."""
    events: dict[str, Selection | None] = {}
    for element in block.all(tag) if block else ():
        name = element.attributes.get("name", "")
        if name in events:
            fields.diagnostics.error(element, f"there are two <{tag}> named '{name}'")
        events[name] = _selection(element, name, catalog, fields)
    return events


def _selection(element: Element, name: str, catalog: DatasetCatalog, fields: FieldReader) -> Selection | None:
    wanted = fields.read(element, "dataset", str)
    if wanted is not None and wanted not in catalog.datasets and catalog.complete:
        hint = did_you_mean(wanted, catalog.datasets)
        fields.diagnostics.error(element, f"there is no dataset '{wanted}'{hint}")
    singles, ends = element.all("instance"), element.all("start-instance") + element.all("end-instance")
    if len(ends) != (0 if singles else 2):
        if element.tag == "data-in":
            message = "<data-in> needs either <instance>, or both <start-instance> and <end-instance>"
            fields.diagnostics.error(element, message, "E0701")
        return None
    for each in singles + ends:
        if not each.text.strip():
            fields.diagnostics.error(each, f"<{each.tag}> is empty", "E1021")
    templates = [fields.first_pass(each, INSTANCE_SIGNATURES) for each in singles or ends]
    dataset = catalog.datasets.get(wanted or "")
    if dataset is None or None in templates:
        return None
    if (keep := element.attributes.get("nocleanup", "false").strip()) not in ("true", "1", "false", "0"):
        fields.diagnostics.error(element, f"nocleanup is true or false, not {keep!r}", "E0701")
    cleanup = keep in ("false", "0")
    return Selection(name, dataset, tuple(filter(None, templates)), is_range=not singles, cleanup=cleanup)


def read_logic(block: Element | None, inputs: Collection[str], fields: FieldReader) -> Logic | None:
    if block is None or not block.children:
        return None
    parts = tuple(_logic(child, inputs, fields, {}) for child in block.children)
    return parts[0] if len(parts) == 1 else Junction("and", parts)


def _logic(
    element: Element, inputs: Collection[str], fields: FieldReader, inherited: Mapping[str, int]
) -> Logic:
    """`min` and `wait` apply to each input below the element that gives them."""
    limits = dict(inherited)
    for attribute in ("min", "wait"):
        number = fields.read(element, attribute, lambda text: whole_number(text) if text else None)
        if number is not None:
            limits[attribute] = number
    name = fields.read(element, "name", str)
    if element.tag != "data-in" and not element.children:
        fields.diagnostics.error(element, f"<{element.tag}> has nothing in it")
    if element.tag in ("and", "or"):
        parts = tuple(_logic(child, inputs, fields, limits) for child in element.children)
        return Junction("and" if element.tag == "and" else "or", parts, name)
    names = []
    for each in element.all("data-in") if element.tag == "combine" else [element]:
        for attribute in sorted(each.attributes.keys() - {"dataset"}) if each is not element else ():
            fields.diagnostics.warn(
                each, f"'{attribute}' has no effect here, as in Oozie; give it to <combine>"
            )
        names.append(wanted := fields.read(each, "dataset", str))
        if wanted is not None and wanted not in inputs:
            hint = did_you_mean(wanted, inputs)
            fields.diagnostics.error(each, f"<input-events> has no <data-in> named '{wanted}'{hint}")
    at_least = limits.get("min", -1)
    patience = 60.0 * max(limits.get("wait", 0), 0)
    return Enough(tuple(filter(None, names)), name, None if at_least < 0 else at_least, patience)
