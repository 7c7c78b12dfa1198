"""Finds the places in a workflow that a property reaches, and rates how far each can change what runs."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import PurePosixPath

from rayflow.model.element import Element
from rayflow.model.graph import Action, WorkflowGraph
from rayflow.model.options import JOB_OPTIONS, POLICY_OPTIONS
from rayflow.oozie import el
from rayflow.oozie.workflow.schema import OWN_KINDS

SETTINGS = ("oozie.", "rayflow.", "user.name", "group.name")
"""The prefixes of the properties that control rayflow itself."""
WORKFLOW_NAME = "wf:name"
"""A stand-in property for the workflow's name, which may be built from real properties."""

_CODE = {
    "exec", "main-class", "class", "config-class", "function", "start", "poll", "cancel", "jar", "script",
    "file", "archive", "job-xml", "app-path", "pipes", "record-reader", "git-uri", "key-path", "attachment",
    "host", "name-node", "job-tracker", "resource-manager", "master", "jdbc-url", "launcher",
}  # fmt: skip
_OPTIONS = {*POLICY_OPTIONS, *JOB_OPTIONS, "interval"}
_COMMAND_LINES = ("command", "mapper", "reducer")
_PASSED_WHOLE = {
    "shell": ("argument", "env-var"),
    "java": ("arg",),
    "spark": ("arg",),
    "email": ("subject", "body"),
    **dict.fromkeys(OWN_KINDS, ("param",)),
}
"""These elements reach their program as one argument, whatever is in them."""
_INTERPRETER = re.compile(r"(ba|da|z|k)?sh|env|sudo|python[\d.]*|perl|ruby|node")
_WORD = re.compile(r"(?!-\D|.*\.\.)[\w.,:/@=+%-]*")


class Risk(IntEnum):
    NONE = 0
    WORDS = 1
    """The text is split into words, or read by a shell or in a query."""
    CODE = 2
    """It chooses what runs, where or how."""


@dataclass(frozen=True, slots=True)
class TaintSink:
    risk: Risk = Risk.NONE
    place: str = ""

    def objection(self, value: str) -> str | None:
        return None if self.risk is Risk.NONE or (self.risk is Risk.WORDS and is_word(value)) else self.reason

    @property
    def reason(self) -> str:
        if self.risk is Risk.CODE:
            return f"it chooses what runs or how, in {self.place}"
        return (
            f"it could add words to a command, in {self.place}. There it must be one word of letters, "
            "digits and . , : / @ = + % - _ that is no option and holds no .."
        )


def is_word(value: str) -> bool:
    return bool(_WORD.fullmatch(value))


def is_setting(name: str) -> bool:
    """Whether a property controls rayflow. `nameNode` does: it locates files whose paths have no scheme."""
    return name.startswith(SETTINGS) or name == "nameNode"


def worst_sink(workflow: WorkflowGraph, names: Collection[str]) -> TaintSink:
    """The riskiest place that any of these properties reaches."""
    found = [TaintSink(Risk.CODE, f"the setting {name}") for name in filter(is_setting, names)]
    for action in (node for node in workflow.nodes.values() if isinstance(node, Action)):
        found += (
            TaintSink(risk, f"<{tag}> of the action '{action.name}'")
            for tag, template, risk in sinks(action.body)
            if template is None or mentions(template, names)
        )
    return max(found, key=lambda each: each.risk, default=TaintSink())


def mentions(template: str, names: Collection[str]) -> bool:
    try:
        return bool(properties_in(el.uses(template), names))
    except el.ELError:
        return False  # It is never evaluated.


def properties_in(used: el.Uses, names: Collection[str]) -> set[str]:
    """The properties among `names` that a template may read."""
    read = {*used.variables, *named_in(used, ("wf:conf",), names)}
    return {name for name in read | ({WORKFLOW_NAME} & set(used.functions)) if name in names}


def named_in(used: el.Uses, functions: tuple[str, ...], names: Collection[str]) -> set[str]:
    """The `names` that a template may pass to one of these functions: all, if it computes a name."""
    asked = used.first_arguments(*functions)
    is_computed = len(asked) < sum(call.name in functions for call in used.calls)
    return set(names) if is_computed else {name for name in asked if name in names}


def sinks(body: Element, render: Callable[[str], str] = str) -> Iterator[tuple[str, str | None, Risk]]:
    """Yields the tag, template and risk of each place in an action.

    A template of None stands for a file that is read later, and may use any property. `render` evaluates the
    texts that decide what kind of place another is, such as `<exec>`.
    """
    program = _program_argument(body, render)
    for child in body.children:
        tag, text = child.tag, child.text
        if tag in ("job-xml", "propagate-configuration"):
            yield tag, None, Risk.WORDS
        if tag.replace("-", "_") in _OPTIONS and body.tag in OWN_KINDS:
            yield tag, text, Risk.CODE
        elif child is program:
            yield from _command_line(tag, text)
        elif tag in _PASSED_WHOLE.get(body.tag, ()):
            yield tag, _outside_expressions(text, "=") if tag == "env-var" else "", Risk.CODE
        else:
            yield from _parts(child, render)


def _parts(element: Element, render: Callable[[str], str]) -> Iterator[tuple[str, str, Risk]]:
    for each in element.walk():
        risk = Risk.CODE if element.tag in _CODE or each.tag in _CODE else Risk.WORDS
        yield from ((each.tag, text, risk) for text in (each.text, *each.attributes.values()))
        if each.tag in _COMMAND_LINES:
            yield from _command_line(each.tag, each.text)
        if each.tag == "property":
            name = each.value("name")
            yield "property", name, Risk.CODE
            name = render(name).strip()
            if name.startswith(SETTINGS) or name.endswith((".class", ".streamprocessor")):
                yield "property", each.value("value"), Risk.CODE


def _command_line(tag: str, text: str) -> Iterator[tuple[str, str, Risk]]:
    yield tag, _outside_expressions(text.strip(), r"\s"), Risk.CODE
    yield tag, text, Risk.WORDS


def _program_argument(body: Element, render: Callable[[str], str]) -> Element | None:
    """In `sh -c SCRIPT` or `python FILE`, an argument is the program."""
    if not _INTERPRETER.fullmatch(PurePosixPath(render(body.value("exec")).strip()).name):
        return None
    return next((each for each in body.all("argument") if not each.text.strip().startswith("-")), None)


def _outside_expressions(template: str, end: str) -> str:
    """The template up to the first `end` that is not inside an expression."""
    match = re.match(rf"(?:\$\{{[^}}]*\}}|[^{end}])*", template)
    return match[0] if match else template
