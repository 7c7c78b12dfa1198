"""`validate` and `eval`, which check a definition or a template without running it."""

from typing import Annotated

import typer

from rayflow.cli.options import CommonOptions, Config, Defines, masker, parameters
from rayflow.cli.output import print_json, stdout_aside
from rayflow.model.errors import InputError, Problem
from rayflow.submission.requests import RunRequest


def validate(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Definitions, or folders to search.")],
    common: CommonOptions,
    defines: Defines = None,
    config: Config = None,
    # For scripts written for Oozie's command. The check needs no server.
    oozie: Annotated[str | None, typer.Option("-oozie", "--oozie", hidden=True)] = None,
    auth: Annotated[str | None, typer.Option("-auth", "--auth", hidden=True)] = None,
) -> None:
    """Checks definitions, with no parameters needed."""
    from rayflow.cli.validation_report import report_json, report_text
    from rayflow.oozie.validate import ValidationReport
    from rayflow.oozie.validate import validate as validate_xml
    from rayflow.submission.python_targets import is_python

    overrides = parameters(defines, config)
    # All at once, so that a coordinator and its workflow are seen together.
    python = [path for path in paths if is_python(path) or path.endswith(".py")]
    reports = validate_xml((path for path in paths if path not in python), overrides)
    for path in python:
        try:
            needed = ", ".join(_check_python(path, overrides))
            unchecked = Problem(path, None, f"its body was not traced, since that needs -D for {needed}")
            reports.append(ValidationReport(path, warnings=[unchecked] if needed else []))
        except InputError as error:
            reports.append(ValidationReport(path, [Problem(path, None, str(error))]))
    if common.json:
        print_json(masker().value(report_json(reports)))
    else:
        print(masker().text(report_text(reports, common.settings)))
    if not all(report.valid for report in reports):
        raise typer.Exit(2)


def _check_python(target: str, params: dict[str, str]) -> list[str]:
    """Returns the required parameters that are missing. Without them a workflow's body cannot be traced."""
    from rayflow.authoring.manifests import describe
    from rayflow.authoring.workflows import as_workflow
    from rayflow.submission import python_targets, tracing

    with stdout_aside():
        thing, _ = python_targets.load(target)
        declared = describe(thing).parameters if as_workflow(thing) else ()
        needed = [each.name for each in declared if each.required and each.name not in params]
        if not needed:
            tracing.trace(RunRequest(target, params))
    return needed


def evaluate(
    template: Annotated[str, typer.Argument(help="Such as '${1 + 2}', in single quotes for the shell.")],
    common: CommonOptions,
    defines: Defines = None,
    config: Config = None,
) -> None:
    """Evaluates a template of Oozie's expression language."""
    from rayflow.files.filesystem import Files
    from rayflow.oozie.workflow.el_scope import evaluate_template

    value = evaluate_template(template, parameters(defines, config), Files(common.settings.mounts))
    common.print({"value": value}, value)
