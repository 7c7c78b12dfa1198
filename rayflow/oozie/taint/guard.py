"""Checks on the worker, just before an action runs, that no tainted value is in a place it may not be."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rayflow.model.element import Element
from rayflow.model.errors import ActionError, ForbiddenError
from rayflow.model.graph import Action
from rayflow.model.run import RunSpec, Triggered
from rayflow.oozie import el
from rayflow.oozie.el.syntax import Expression, split
from rayflow.oozie.properties import configuration_element
from rayflow.oozie.taint.sinks import Risk, TaintSink, is_word, named_in, properties_in, sinks
from rayflow.oozie.xml_schema import templates_in

_OUTPUTS = ("wf:actionData", "wf:errorMessage", "wf:actionExternalId")
_SHORTEST_SUBSTRING = 4
"""A shorter text counts as part of another only where it is a word of its own."""


class TaintGuard:
    """An action's output counts as tainted if any of its inputs was."""

    def __init__(
        self, spec: RunSpec, render: Callable[[str], str], job_xml: Callable[[str], Mapping[str, str]]
    ) -> None:
        """`job_xml` gives the templates in the file at a path."""
        self._spec, self._render, self._job_xml = spec, render, job_xml
        self._triggered = spec.triggered or Triggered()
        self._ever = self._triggered.ever
        self._outputs: dict[frozenset[str], list[bool]] = {}

    def check(self, action: Action, job_xml: Mapping[str, str] | None = None) -> None:
        """Checks the action's body, or one of its job-xml files. Raises `ForbiddenError`."""
        body = self._body(action)
        if job_xml is not None:
            body = replace(body, children=(configuration_element(job_xml),))
        for tag, template, risk in sinks(body, self._render):
            # A sub-workflow's properties stay marked, and are judged where it uses them.
            if template is None or (body.tag == "sub-workflow" and risk is Risk.WORDS):
                continue
            for source, is_plain in self._triggered_in(template):
                if risk is Risk.CODE or not is_plain:
                    where = f"<{tag}> of {'a job-xml file of ' * bool(job_xml)}the action '{action.name}'"
                    why = TaintSink(risk, where).reason
                    raise ForbiddenError(f"{source} holds a value from a trigger-only token: {why}")

    def passed_on(self, action: Action) -> dict[str, bool]:
        """The triggered properties that a `<sub-workflow>` gives its child, as in `Triggered.properties`."""
        propagates = action.body.find("propagate-configuration") is not None
        passed = {
            n: p for n, p in self._triggered.properties.items() if propagates and n in self._spec.params
        }
        for name, template in action.body.properties().items():
            if self._render(template).strip():
                passed.pop(name := self._render(name).strip(), None)
                if found := [is_plain for _, is_plain in self._triggered_in(template)]:
                    passed[name] = all(found)
        return passed

    def _triggered_in(self, template: str) -> Iterator[tuple[str, bool]]:
        """Yields each tainted expression, and whether its tainted parts are only plain words."""
        for source in (part.source for part in split(template) if isinstance(part, Expression)):
            used, marked = el.uses(source), self._triggered.properties
            found = [marked[name] for name in properties_in(used, marked)]
            if found := found + self._taint_of(frozenset(self._nodes_in(used))):
                yield source, all(found) or is_word(self._render(source))

    def _nodes_in(self, used: el.Uses) -> set[str]:
        return named_in(used, _OUTPUTS, self._spec.workflow.nodes)

    def _taint_of(self, nodes: frozenset[str]) -> list[bool]:
        """For each tainted property that reached these nodes, even indirectly, whether it is plain."""
        if nodes not in self._outputs:
            names, seen, pending = set[str](), set(nodes), set(nodes)
            while pending:
                for used in self._uses_of(pending.pop()):
                    names |= properties_in(used, self._ever)
                    pending |= (more := self._nodes_in(used) - seen)
                    seen |= more
            self._outputs[nodes] = [self._ever[name] for name in names]
        return self._outputs[nodes]

    def _uses_of(self, name: str) -> Iterator[el.Uses]:
        if not isinstance(action := self._spec.workflow.nodes[name], Action):
            return
        templates = [template for _, template in templates_in(self._body(action))]
        try:
            for path in action.body.values("job-xml"):
                templates += (text for pair in self._job_xml(self._render(path)).items() for text in pair)
            is_open = action.body.find("propagate-configuration") is not None
        except (ActionError, el.ELError):
            is_open = True  # The file has gone, and may have read anything.
        for template in templates + ["${wf:conf(any)}"] * is_open:
            with suppress(el.ELError):
                yield el.uses(template)

    def _body(self, action: Action) -> Element:
        """The body, with values from config-default.xml traced back to the properties that they came from."""
        configuration = action.body.properties()
        for name in configuration.keys() & self._ever.keys():
            value = str(self._spec.params.get(name, "")).strip()
            if configuration[name] in (value, value.replace("${", "\\${")):
                configuration[name] += f"${{wf:conf({el.as_operand(name)})}}"
        others = (child for child in action.body.children if child.tag != "configuration")
        return replace(action.body, children=(*others, configuration_element(configuration)))


def texts_in(value: Any) -> Iterator[str]:
    """Yields every key and scalar of a JSON value as text, for `Triggered.texts`."""
    if isinstance(value, Mapping):
        yield from texts_in([*value, *value.values()])
    elif isinstance(value, list | tuple):
        yield from (text for each in value for text in texts_in(each))
    elif value is not None and not isinstance(value, bool) and (text := str(value).strip()):
        yield text


def passed_by_python(triggered: Triggered | None, path: str, given: Mapping[str, str]) -> dict[str, bool]:
    """The triggered properties that `rf.job(path)` is given, as in `Triggered.properties`.

    Python cannot be read as an expression can, so a value is known by its text, whole or in part.
    """
    texts = triggered.texts if triggered else ()
    if any("/" in text and text in path for text in texts):
        raise ForbiddenError(f"a value from a trigger-only token may not choose the app to run, {path}")
    found = {name: list(_taken_from(texts, value.strip())) for name, value in given.items() if value.strip()}
    return {name: all(map(is_word, taken)) for name, taken in found.items() if taken}


def _taken_from(texts: Iterable[str], value: str) -> Iterator[str]:
    for text in texts:
        if _contains(value, text):
            yield text
        elif _contains(text, value):
            yield value


def _contains(whole: str, part: str) -> bool:
    whole, part = whole.casefold(), part.casefold()
    if len(part) >= _SHORTEST_SUBSTRING or part not in whole:
        return part in whole
    return bool(re.search(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", whole))
