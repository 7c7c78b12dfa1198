"""`validate`, `eval` and `plan`: the commands that run nothing."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from rayflow.cli.common import Config, Defines, Shared, Target, parameters, print_json
from rayflow.cli.schedules import plan_app
from rayflow.model.errors import InputError, Problem


def validate(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Definitions, or folders to search.")],
    shared: Shared,
    defines: Defines = None,
    config: Config = None,
) -> None:
    """Checks definitions, with no parameters needed."""
    from rayflow.cli.migration import report_json, report_text
    from rayflow.oozie.validate import Report
    from rayflow.oozie.validate import validate as validate_xml
    from rayflow.service import targets

    overrides, reports = parameters(defines, config), []
    for path in paths:
        if not targets.is_python(path):
            reports += validate_xml([path], overrides)
            continue
        try:
            targets.read(targets.Request(path, overrides), Path())
            reports.append(Report(path))
        except InputError as error:
            reports.append(Report(path, [Problem(path, None, str(error))]))
    print_json(report_json(reports)) if shared.json else print(report_text(reports, shared.settings))
    if not all(report.valid for report in reports):
        raise typer.Exit(2)


def evaluate(
    template: Annotated[str, typer.Argument(help="Such as '${1 + 2}', in single quotes for the shell.")],
    shared: Shared,
    defines: Defines = None,
    config: Config = None,
) -> None:
    """Evaluates a template of Oozie's expression language."""
    from rayflow.files.layer import Files
    from rayflow.oozie.scope import evaluate_template

    value = evaluate_template(template, parameters(defines, config), Files(shared.settings.mounts))
    print_json({"value": value}) if shared.json else print(value)


def plan(
    target: Target,
    shared: Shared,
    defines: Defines = None,
    config: Config = None,
    limit: Annotated[int, typer.Option(min=1, help="How many of a schedule's actions to list.")] = 50,
) -> None:
    """A dry run: a schedule's actions with their inputs and parameters, or a workflow's graph."""
    from rayflow.model.drawing import as_text
    from rayflow.service import targets

    request = targets.Request(target, parameters(defines, config), mounts=shared.settings.mounts)
    with tempfile.TemporaryDirectory() as staging:
        draft = targets.read(request, Path(staging))
        if not isinstance(draft, targets.Draft):
            plan_app(draft, Path(staging), shared, limit)
            return
    print_json({"actions": [], "graph": as_text(draft.workflow)}) if shared.json else print(
        as_text(draft.workflow)
    )
