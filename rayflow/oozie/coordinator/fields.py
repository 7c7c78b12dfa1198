"""Evaluates and parses the attributes and texts of one file, collecting errors as it goes."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from copy import copy
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from rayflow.model.clock import Period, Unit, zone
from rayflow.model.element import Element
from rayflow.model.errors import InputError
from rayflow.oozie import el
from rayflow.oozie.coordinator.functions import anywhere, in_frequency
from rayflow.oozie.coordinator.times import read_time, zone_written
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.el.evaluator import describe_misuse, describe_unset
from rayflow.oozie.properties import REFERENCE

T = TypeVar("T")

_READS_PROPERTIES = ("coord:conf", "coord:user", "hadoop:conf", "bundle:conf")


class FieldReader:
    """Its methods return None for a wrong value, and in a mere check for one that needs properties."""

    def __init__(
        self,
        diagnostics: Diagnostics,
        properties: Mapping[str, str] | None,
        literal: Collection[str] = (),
        unset: Collection[str] = (),
    ) -> None:
        self.diagnostics = diagnostics
        self.checking = properties is None
        self.properties = properties or {}
        self.literal = literal
        self.processing_zone = "UTC"
        self._unset = set(unset)
        """The variables that have been reported. Each is named once, however many values need it."""

    def of_file(self, path: str) -> "FieldReader":
        """Returns a reader for an included file, which reports into the same lists."""
        inner = copy(self)
        inner.diagnostics = replace(self.diagnostics, path=path)
        return inner

    def with_properties(self, properties: Mapping[str, str]) -> "FieldReader":
        inner = copy(self)
        inner.properties = self.properties if self.checking else properties
        return inner

    @property
    def functions(self) -> el.Functions:
        return anywhere(self.properties, self.processing_zone)

    def are_set(self, where: Element, variables: Iterable[str]) -> bool:
        """Whether all the variables are set. Reports each missing one once."""
        lacking = [] if self.checking else [name for name in variables if name not in self.properties]
        for name in lacking:
            if name not in self._unset:
                self._unset.add(name)
                self.diagnostics.error(where, describe_unset(name, self.properties), "E1004")
        return not lacking

    def unsupported(self, where: Element, message: str) -> None:
        """Reports what only Oozie can do: a warning in a check, and an error on submission."""
        if self.checking:
            self.diagnostics.warn(where, message)
        else:
            self.diagnostics.error(where, message)

    def read(
        self,
        where: Element | None,
        attribute: str | None,
        parse: Callable[[str], T],
        functions: el.Functions | None = None,
        render: Callable[[str, Mapping[str, str], el.Functions], str] = el.render,
    ) -> T | None:
        """Evaluates and parses an attribute, or the element's text if `attribute` is None."""
        if where is None:
            return None
        if (template := where.text if attribute is None else where.attributes.get(attribute)) is None:
            return None
        known = {**self.functions, **(functions or {})}
        if not self._can_evaluate(where, template, known):
            return None
        try:
            text = render(template.strip(), self.properties, known).strip()
            # A property keeps a `${name}` that it could not fill in, and only free text may hold that.
            left = [name for name in REFERENCE.findall(text) if "(" not in name]
            if parse is not str and not self.are_set(where, left[:1]):
                return None
            return parse(text)
        except InputError as error:
            self._refuse(where, attribute, error)
            return None

    def first_pass(
        self, where: Element | None, later: el.Functions, variables: tuple[str, ...] = ()
    ) -> str | None:
        """Evaluates an element's text, but leaves the `later` functions and `variables` in place."""
        known = {**self.functions, **later}
        if where is None or not self._can_evaluate(where, where.text, known, variables):
            return None
        try:
            template = el.render_first_pass(
                where.text.strip(), self.properties, known, later={*later, *variables}, literal=self.literal
            )
            needed = (name for name in el.uses(template).certain if name not in variables)
            return template if self.are_set(where, needed) else None
        except InputError as error:
            self._refuse(where, None, error)
            return None

    def calls(self, where: Element, template: str, functions: el.Functions) -> el.Uses | None:
        """Returns what a template uses. If it is malformed or misuses a function, reports that instead."""
        try:
            used = el.uses(template)
        except el.ELError as error:
            self.diagnostics.error(where, str(error), "E1004")
            return None
        is_valid = True
        for call in used.calls:
            if misuse := describe_misuse(call.name, len(call.operands), functions):
                self.unsupported(where, misuse)
                is_valid = False
        return used if is_valid else None

    def period(
        self, where: Element | None, attribute: str | None, parse: Callable[[str, Period], T]
    ) -> T | None:
        """Reads a frequency or a timeout. `parse` also gets the unit that the number counts."""
        units = [Period(60, Unit.SECOND)]
        return self.read(where, attribute, lambda text: parse(text, units[-1]), in_frequency(units.append))

    def time(self, where: Element, attribute: str) -> datetime | None:
        """Reads a time, and warns if its offset is not the processing zone's. Read the start first."""

        def parse(text: str) -> datetime:
            if (written := zone_written(text)) not in ("UTC", self.processing_zone) and not self.checking:
                message = f"times and paths are formatted in {self.processing_zone}"
                self.diagnostics.warn(where, f"{attribute} is written in {written}, but {message}")
            return read_time(text)

        return self.read(where, attribute, parse)

    def zone(self, where: Element) -> str | None:
        return self.read(where, "timezone", lambda name: name if zone(name) else "")

    def _can_evaluate(
        self, where: Element, template: str, functions: el.Functions, given: tuple[str, ...] = ()
    ) -> bool:
        used = self.calls(where, template, functions)
        if used is None or not self.checking:
            return used is not None and self.are_set(where, (n for n in used.certain if n not in given))
        return set(used.variables) <= set(given) and set(used.functions).isdisjoint(_READS_PROPERTIES)

    def _refuse(self, where: Element, attribute: str | None, error: InputError) -> None:
        code = "E1004" if isinstance(error, el.ELError) else "E1003"
        self.diagnostics.error(where, f"{attribute or f'<{where.tag}>'}: {error}", code)


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,9}", text):
        raise InputError(f"{text!r} is not a whole number")
    return int(text)


def periods(text: str, unit: Period) -> Period:
    if not re.fullmatch(r"\+?0*[1-9][0-9]{0,8}", text):
        raise InputError(
            f"{text!r} is not a frequency; give whole minutes from 1, or write ${{coord:days(1)}}"
        )
    period = replace(unit, count=unit.count * int(text))
    if period.unit is not Unit.SECOND and period.count > 12_000:
        raise InputError(f"{period.count:,} {period.unit}s is too long a period")
    return period


def not_empty(text: str) -> str:
    if not text:
        raise InputError("it is empty")
    return text
