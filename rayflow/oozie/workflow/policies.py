"""How an action is run: Oozie's retry attributes and rayflow's options, as one `Policy`."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from rayflow.model.clock import PROCESSING_ZONE
from rayflow.model.element import Element
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.options import JOB_OPTIONS, POLICY_OPTIONS, check_effect, parse_job_options, parse_policy
from rayflow.model.policy import Policy
from rayflow.model.sla import ALERT_CONTACTS
from rayflow.model.units import parse_duration
from rayflow.oozie.diagnostics import Diagnostics
from rayflow.oozie.workflow.outline import Outline
from rayflow.oozie.workflow.schema import OWN_KINDS

Evaluate = Callable[[str], str]
"""Gives a template's value. An empty one leaves the option unset."""

OPTION_PROPERTIES = {f"rayflow.{name.replace('_', '-')}": name for name in POLICY_OPTIONS}
_ELEMENTS = {name.replace("_", "-"): name for name in POLICY_OPTIONS}
_JOB_PROPERTIES = (ALERT_CONTACTS, PROCESSING_ZONE, "rayflow.cron.", "rayflow.inherited.")
_DEFAULT_RETRY_DELAY = 600.0
_BACKOFFS = {"periodic": 1, "exponential": 2}


def read_policy(
    action: Element, body: Element, inherited: Mapping[str, str], evaluate: Evaluate, diagnostics: Diagnostics
) -> Policy:
    """The action's own options beat its retry attributes, which beat the `inherited` configuration."""
    options: dict[str, Any] = {}

    def take(
        where: Element, label: str, option: str, template: str, convert: Callable[[str], Any] = str
    ) -> None:
        try:
            if text := evaluate(template).strip():
                POLICY_OPTIONS[option](value := convert(text))
                options[option] = value
        except InputError as error:
            diagnostics.error(where, f"{label}: {error}")

    def take_properties(configuration: Mapping[str, str]) -> None:
        for name, option in OPTION_PROPERTIES.items():
            if name in configuration:
                take(body, name, option, configuration[name])

    if body.tag != "approval":  # The workflow's timeout, pool and retries are meant for work.
        take_properties(inherited)
    given = action.attributes
    take(action, "retry-max", "retries", given.get("retry-max", ""))
    take(action, "retry-interval", "retry_delay", given.get("retry-interval", ""), _minutes)
    take(action, "retry-policy", "retry_backoff", given.get("retry-policy", ""), _backoff)
    if "retry-max" in given:
        options.setdefault("retry_delay", _DEFAULT_RETRY_DELAY)
    take_properties(body.properties())
    for child in body.children if body.tag in OWN_KINDS else ():
        if child.tag in _ELEMENTS:
            take(child, f"<{child.tag}>", _ELEMENTS[child.tag], child.text)
    can_retry = body.find("retries") or "retry-max" in given or "rayflow.retries" in inherited
    if (pause := body.find("retry-delay") or body.find("retry-backoff")) and not can_retry:
        diagnostics.no_effect(pause, f"<{pause.tag}> would have no effect without <retries>")
    _check_later_options(body, diagnostics)
    return parse_policy(options, cpus=1 if body.tag in ("python", "processor") else 0)


def check_policies(outline: Outline, inherited: Mapping[str, str], diagnostics: Diagnostics) -> None:
    """Checks the options without a run, so unevaluated EL is skipped."""
    for action, body in outline.actions:
        read_policy(action, body, inherited, lambda text: "" if "${" in text else text, diagnostics)


def check_property_names(root: Element, properties: Mapping[str, str], diagnostics: Diagnostics) -> None:
    """Reports unknown `rayflow.*` properties, so that a misspelt option is not silently ignored."""
    blocks = [block for block in root.walk() if block.tag == "configuration"]
    named = [(entry, entry.value("name")) for block in blocks for entry in block.all("property")]
    for where, name in (*named, *((None, name) for name in properties)):
        prefix, _, option = name.partition(".")
        if prefix != "rayflow" or option in _ELEMENTS or name.startswith(_JOB_PROPERTIES) or "${" in name:
            continue
        # The job's properties are the user's to name, and an expression may read any of them.
        if (hint := did_you_mean(option, _ELEMENTS)) or where:
            # A job's property is always an error, even in a deployed app, since a trigger can bring one.
            report = diagnostics.no_effect if where else diagnostics.error
            report(where, f"there is no option {name}{hint or '; there are ' + ', '.join(_ELEMENTS)}")


def _minutes(text: str) -> float:
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        raise InputError(f"expected a number of minutes, not {text!r}")
    return parse_duration(f"{text}m")


def _backoff(text: str) -> int:
    if text.lower() not in _BACKOFFS:
        raise InputError(f"{text!r} is not periodic or exponential{did_you_mean(text.lower(), _BACKOFFS)}")
    return _BACKOFFS[text.lower()]


def _check_later_options(body: Element, diagnostics: Diagnostics) -> None:
    """Checks the options that are read when the action begins, except those that hold EL."""
    if body.tag not in ("processor", "external", "approval"):
        return
    parsers = {**JOB_OPTIONS, "interval": parse_duration}
    parsers |= {"timeout": POLICY_OPTIONS["timeout"]} if body.tag == "approval" else {}
    given = {name: child for child in body.children if (name := child.tag.replace("-", "_")) in parsers}
    if "interval" in given and not body.find("poll"):
        diagnostics.no_effect(
            given["interval"], "<interval> is the time between polls, and there is no <poll>"
        )
    valid = {}
    for name, child in given.items():
        try:
            if "${" not in child.text:
                parsers[name](child.text.strip())
                valid[name] = child.text.strip()
        except InputError as error:
            diagnostics.error(child, f"<{child.tag}>: {error}")
    layout = given.keys() & {"mode", "shards"}
    if body.tag == "processor" and layout <= valid.keys():
        try:
            parse_job_options({name: valid[name] for name in layout})
        except InputError as error:
            diagnostics.error(body, str(error))
            return
        try:
            if "mode" in valid:
                check_effect(given, JOB_OPTIONS["mode"](valid["mode"]), can_map=True)
        except InputError as error:
            diagnostics.no_effect(body, str(error))
