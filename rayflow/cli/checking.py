"""`validate`, `eval` and `plan`: the commands that run nothing."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from rayflow.cli import workflows
from rayflow.cli.common import Config, Defines, Shared, Target, masker, parameters, print_json
from rayflow.cli.schedules import plan_app, show_plan
from rayflow.model.errors import InputError, Problem
from rayflow.model.graph import WorkflowGraph
from rayflow.submission.requests import RunRequest

_LISTED = 50


def validate(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Definitions, or folders to search.")],
    shared: Shared,
    defines: Defines = None,
    config: Config = None,
    # For scripts written for Oozie's command. The check needs no server.
    oozie: Annotated[str | None, typer.Option("-oozie", "--oozie", hidden=True)] = None,
    auth: Annotated[str | None, typer.Option("-auth", "--auth", hidden=True)] = None,
) -> None:
    """Checks definitions, with no parameters needed."""
    from rayflow.cli.migration import report_json, report_text
    from rayflow.oozie.validate import ValidationReport
    from rayflow.oozie.validate import validate as validate_xml
    from rayflow.submission.python_targets import is_python

    overrides = parameters(defines, config)
    # All at once, so that a coordinator and its workflow are seen together.
    python = [path for path in paths if is_python(path) or path.endswith(".py")]
    reports = validate_xml((path for path in paths if path not in python), overrides)
    for path in python:
        try:
            needed = ", ".join(workflows.check(RunRequest(path, overrides)))
            unchecked = Problem(path, None, f"its body was not traced, since that needs -D for {needed}")
            reports.append(ValidationReport(path, warnings=[unchecked] if needed else []))
        except InputError as error:
            reports.append(ValidationReport(path, [Problem(path, None, str(error))]))
    if shared.json:
        print_json(masker().value(report_json(reports)))
    else:
        print(masker().text(report_text(reports, shared.settings)))
    if not all(report.valid for report in reports):
        raise typer.Exit(2)


def evaluate(
    template: Annotated[str, typer.Argument(help="Such as '${1 + 2}', in single quotes for the shell.")],
    shared: Shared,
    defines: Defines = None,
    config: Config = None,
) -> None:
    """Evaluates a template of Oozie's expression language."""
    from rayflow.files.filesystem import Files
    from rayflow.oozie.workflow.el_scope import evaluate_template

    value = evaluate_template(template, parameters(defines, config), Files(shared.settings.mounts))
    print_json({"value": value}) if shared.json else print(value)


def plan(
    target: Target,
    shared: Shared,
    defines: Defines = None,
    config: Config = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help=f"How many of a schedule's actions to list; {_LISTED} by default."),
    ] = None,
    svg: Annotated[Path | None, typer.Option(metavar="FILE", help="Draws a workflow's graph there.")] = None,
) -> None:
    """A dry run: a schedule's actions with their inputs and parameters, or a workflow's graph."""
    from rayflow.oozie.workflow.loading import outline_workflow
    from rayflow.submission import packaging
    from rayflow.submission.python_targets import is_python

    request = RunRequest(target, parameters(defines, config))
    with tempfile.TemporaryDirectory() as staging:
        if is_python(target):
            graph, slots = workflows.dry_run(request, limit or _LISTED)
            _show_graph(graph, svg, shared, limit, slots)
        elif (app := packaging.locate(request, shared.settings.mounts, Path(staging))).kind == "workflow":
            _show_graph(outline_workflow(app), svg, shared, limit)
        elif svg:
            raise InputError(f"--svg draws a workflow, and {target} is a {app.kind}; name its workflow.xml")
        else:
            plan_app(app, Path(staging), shared, limit or _LISTED)


def _show_graph(
    workflow: WorkflowGraph, svg: Path | None, shared: Shared, limit: int | None, slots: Sequence[Any] = ()
) -> None:
    from rayflow.model.secret_detection import secrets_of
    from rayflow.model.secret_masking import Masker
    from rayflow.render.drawing import as_svg, as_text
    from rayflow.render.masked_graph import masked_graph

    workflow = masked_graph(workflow, Masker(known=masker().secrets | secrets_of(workflow)))
    if limit and not slots:
        raise InputError(f"--limit is for a schedule's actions, and {workflow.name} has none")
    if svg:
        try:
            svg.write_text(as_svg(workflow, standalone=True), encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write {svg}: {error.strerror}") from None
    if shared.json:
        print_json({"actions": slots, "graph": as_text(workflow)})
    else:
        print(as_text(workflow))
        show_plan(list(slots), shared)
