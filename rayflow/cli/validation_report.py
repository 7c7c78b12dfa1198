"""What `validate` prints: each definition's problems and needs, then what a whole repository needs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rayflow.authoring.manifests import describe
from rayflow.authoring.workflows import as_workflow
from rayflow.cli.needs_on_host import Need, needs_here
from rayflow.cli.output import stdout_aside
from rayflow.model.errors import InputError, Problem
from rayflow.oozie.requirements import KINDS
from rayflow.oozie.validate import ValidationReport, validate
from rayflow.settings import Settings
from rayflow.submission import python_targets, tracing
from rayflow.submission.requests import RunRequest


def check(paths: Sequence[str], params: dict[str, str], mounts: Mapping[str, str]) -> list[ValidationReport]:
    python = [path for path in paths if python_targets.is_python(path) or path.endswith(".py")]
    # All at once, so that a coordinator and its workflow are seen together.
    reports = validate((path for path in paths if path not in python), params, mounts=mounts)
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
            "needs": {name: list(getattr(report.needs, name)) for name in KINDS},
        }
        for report in reports
    ]


def report_text(reports: Sequence[ValidationReport], settings: Settings) -> str:
    """The reports as text, with their needs held against this host and its settings."""
    needs = [list(needs_here(report.needs, settings)) if report.valid else [] for report in reports]
    lines = [line for report, own in zip(reports, needs, strict=True) for line in _definition(report, own)]
    if len(reports) > 1:
        invalid = sum(not report.valid for report in reports)
        blocked = sum(not all(need.is_met for need in own) for own in needs)
        lines += [
            "",
            f"{len(reports)} definitions. Ready to run: {len(reports) - invalid - blocked}. "
            f"Valid, with needs: {blocked}. Invalid: {invalid}.",
        ]
    return "\n".join([*lines, "", *_ranking(needs)] if any(needs) else lines)


def _definition(report: ValidationReport, needs: list[Need]) -> Iterator[str]:
    yield from (f"{_place(problem)}: error: {problem.text}" for problem in report.errors)
    yield from (f"{_place(problem)}: warning: {problem.text}" for problem in report.warnings)
    if wanted := "; ".join(need.wording for need in needs if not need.is_met):
        yield f"{report.path}: valid, and needs {wanted}"
    elif report.valid:
        used = ", ".join(need.wording for need in needs)
        yield f"{report.path}: valid, and runs as it is" + (f", with {used}" if used else "")


def _place(problem: Problem) -> str:
    return f"{problem.path}:{problem.line}" if problem.line else problem.path


def _ranking(needs: list[list[Need]]) -> Iterator[str]:
    """What blocks the most definitions comes first, and what is there already comes last."""
    by_name = {need.name: need for own in needs for need in own}
    counts = Counter(need.name for own in needs for need in own)
    lacking = ([need.name for need in own if not need.is_met] for own in needs)
    alone = Counter(names[0] for names in lacking if len(names) == 1)
    width = max(map(len, counts))
    for name in sorted(counts, key=lambda name: (by_name[name].is_met, -counts[name], -alone[name])):
        need, count = by_name[name], counts[name]
        if len(needs) == 1:
            yield f"  {name:{width}}  {need.remedy}"
            continue
        verb = ("use" if need.is_met else "need") + "s" * (count == 1)
        freed = f" (all that {alone[name]} lack{'s' * (alone[name] == 1)})" if alone[name] else ""
        yield f"{count:>4} {verb:5} {name:{width}}  {need.remedy}{freed}"
