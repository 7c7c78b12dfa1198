"""What `validate` prints: each definition's problems and needs, then what a whole repository needs."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from rayflow.actions.clients import locate
from rayflow.authoring.manifests import describe
from rayflow.authoring.workflows import as_workflow
from rayflow.cli.output import stdout_aside
from rayflow.files.filesystem import Files
from rayflow.model.errors import InputError, Problem
from rayflow.oozie.requirements import HCATALOG, LAUNCHER, SMTP, Requirements
from rayflow.oozie.validate import ValidationReport, validate
from rayflow.settings import Settings
from rayflow.submission import python_targets, tracing
from rayflow.submission.requests import RunRequest

_NAMES_SHOWN = 6


def check(paths: Sequence[str], params: dict[str, str]) -> list[ValidationReport]:
    python = [path for path in paths if python_targets.is_python(path) or path.endswith(".py")]
    # All at once, so that a coordinator and its workflow are seen together.
    reports = validate((path for path in paths if path not in python), params)
    return reports + [_check_python(path, params) for path in python]


def _check_python(target: str, params: dict[str, str]) -> ValidationReport:
    try:
        with stdout_aside():
            thing, _ = python_targets.load(target)
            declared = describe(thing).parameters if as_workflow(thing) else ()
            if needed := ", ".join(p.name for p in declared if p.required and p.name not in params):
                warning = f"its body was not traced, since that needs -D for {needed}"
                return ValidationReport(target, warnings=[Problem(target, None, warning)])
            tracing.trace(RunRequest(target, params))
    except InputError as error:
        return ValidationReport(target, [Problem(target, None, str(error))])
    return ValidationReport(target)


def report_json(reports: Iterable[ValidationReport]) -> list[dict[str, Any]]:
    def entry(problem: Problem, report: ValidationReport) -> dict[str, Any]:
        # A problem in a job.properties or a dataset file has no line in the definition.
        own = problem.path == report.path
        return {"line": problem.line if own else None, "message": problem.text if own else str(problem)}

    return [
        {
            "path": report.path,
            "valid": report.valid,
            "errors": [entry(problem, report) for problem in report.errors],
            "warnings": [entry(problem, report) for problem in report.warnings],
            "needs": {
                name: list(getattr(report.needs, name))
                for name in ("clients", "mounts", "parameters", "secrets")
            },
        }
        for report in reports
    ]


def report_text(reports: Sequence[ValidationReport], settings: Settings) -> str:
    """The reports as text. A mount that the settings already have is not listed as a need."""
    files = Files(settings.mounts)
    reports = [
        replace(r, needs=replace(r.needs, mounts=tuple(m for m in r.needs.mounts if not files.is_mounted(m))))
        for r in reports
    ]
    lines = [line for report in reports for line in _definition(report)]
    if len(reports) > 1:
        lines += ["", _totals(reports)]
    if remedies := list(_remedies([report.needs for report in reports if report.valid], settings)):
        width = max(len(name) for name, _, _ in remedies)
        lines.append("")
        for name, count, remedy in remedies:
            users = f"{count:>4} {'need' if count > 1 else 'needs':5} " if len(reports) > 1 else "  "
            lines.append(f"{users}{name:{width}}  {remedy}")
    return "\n".join(lines)


def _definition(report: ValidationReport) -> Iterator[str]:
    yield from (f"{_place(problem)}: error: {problem.text}" for problem in report.errors)
    yield from (f"{_place(problem)}: warning: {problem.text}" for problem in report.warnings)
    if not report.valid:
        return
    needs = report.needs
    wanted = [*needs.clients, *(f"a mount for {mount}" for mount in needs.mounts)]
    wanted += (f"the secret {name}" for name in needs.secrets)
    if names := needs.parameters:
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        wanted.append(f"-D for {', '.join(names[:_NAMES_SHOWN])}{more}")
    yield f"{report.path}: valid, and " + (f"needs {'; '.join(wanted)}" if wanted else "runs as it is")


def _place(problem: Problem) -> str:
    return f"{problem.path}:{problem.line}" if problem.line else problem.path


def _totals(reports: Sequence[ValidationReport]) -> str:
    invalid = sum(not report.valid for report in reports)
    ready = sum(report.valid and not report.needs for report in reports)
    return (
        f"{len(reports)} definitions. Ready to run: {ready}. "
        f"Valid, with needs: {len(reports) - invalid - ready}. Invalid: {invalid}."
    )


def _remedies(needs: list[Requirements], settings: Settings) -> Iterator[tuple[str, int, str]]:
    for client, count in Counter(client for each in needs for client in each.clients).most_common():
        yield client, count, _client_remedy(client, settings)
    for mount, count in Counter(mount for each in needs for mount in each.mounts).most_common():
        is_hadoop = mount.startswith(("hdfs:", "viewfs:", "maprfs:"))
        other = "Hadoop's client" if is_hadoop else "its package for fsspec"
        yield mount, count, f"add --mount {mount}=FOLDER, or install {other}"
    for name, count in Counter(name for each in needs for name in each.secrets).most_common():
        yield name, count, f"is set with `rayflow secret set {name}`"
    if count := sum(bool(each.parameters) for each in needs):
        yield "parameters", count, "set each with -D name=value, or all with --config FILE"


def _client_remedy(client: str, settings: Settings) -> str:
    if client == HCATALOG:
        return "is the metastore of site.hive, which needs rayflow's extra `spark` and a JDK"
    if client == LAUNCHER:
        return "is not supported; call the class from a <java> action instead"
    if client == SMTP:
        return settings.site.smtp.host or "set site.smtp.host in rayflow.toml"
    if " " in client:
        return "install one that adds it to the entry points rayflow.actions"
    if found := locate(settings.site, client):
        return f"found on this host: {os.path.normpath(found)}"
    if client == "hadoop" and find_spec("pyspark"):
        return "not on this host; jobs would run on one machine, with the Hadoop in pyspark"
    return f"not on this host; install it, or set site.clients.{client} in rayflow.toml"
