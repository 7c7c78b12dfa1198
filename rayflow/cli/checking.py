"""`validate`, `eval` and `plan`, which check a definition or a template without running it."""

from pathlib import Path
from typing import Annotated

import typer

from rayflow.cli.options import LISTED, CommonOptions, Config, Defines, Target, masker, option, parameters
from rayflow.cli.output import print_json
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
    from rayflow.cli.validation_report import check, report_json, report_text

    reports = check(paths, parameters(defines, config), common.settings.mounts)
    if common.json:
        print_json(masker().value(report_json(reports)))
    else:
        print(masker().text(report_text(reports, common.settings)))
    if not all(report.valid for report in reports):
        raise typer.Exit(2)


def evaluate(
    template: Annotated[str, typer.Argument(help="Such as '${1 + 2}', in single quotes for the shell.")],
    common: CommonOptions,
    defines: Defines = None,
    config: Config = None,
) -> None:
    """Evaluates a template of Oozie's expression language."""
    from rayflow.files.filesystem import Files
    from rayflow.oozie.workflow.functions import evaluate_template

    value = evaluate_template(template, parameters(defines, config), Files(common.settings.mounts))
    common.print({"value": value}, value)


def plan(
    target: Target,
    common: CommonOptions,
    defines: Defines = None,
    config: Config = None,
    limit: Annotated[int | None, option("N", "How many slots to list.", min=1, default=str(LISTED))] = None,
    svg: Annotated[Path | None, option("FILE", "Draws a workflow's graph there.")] = None,
) -> None:
    """A dry run: a schedule's actions with their inputs and parameters, or a workflow's graph."""
    from rayflow.cli.plan_report import show_plan

    show_plan(RunRequest(target, parameters(defines, config)), common, limit, svg)
