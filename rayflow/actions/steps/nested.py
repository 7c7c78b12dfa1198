"""The steps that hand over their work: to a sub-workflow, an Oozie app, a processor, a job or a person."""

import inspect
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rayflow.actions import subworkflow
from rayflow.actions.approval import ask
from rayflow.actions.context import ActionContext
from rayflow.actions.external import hand_over
from rayflow.actions.processor import run as run_processor
from rayflow.actions.steps.inputs import Inputs
from rayflow.actions.steps.large_list import by_link
from rayflow.actions.steps.trace_inputs import AppPlacer, params_as_json
from rayflow.actions.usercode import running_users_code
from rayflow.authoring import references
from rayflow.authoring.arguments import as_declared, in_memory
from rayflow.authoring.graph_builder import GraphBuilder, with_params
from rayflow.authoring.value_uses import Use
from rayflow.files.code_files import folder_contents
from rayflow.model.errors import InputError
from rayflow.model.outcome import Outcome
from rayflow.model.secret_detection import secrets_of
from rayflow.model.values import as_properties
from rayflow.oozie import apps
from rayflow.oozie.taint import propagation
from rayflow.oozie.taint.guard import passed_by_python
from rayflow.oozie.workflow.loading import load_workflow
from rayflow.store import snapshots, values


def workflow(ctx: ActionContext) -> Outcome:
    """Traces the sub-workflow's body now, when its parameters have their values."""
    spec, storage, root = ctx.spec, ctx.storage, ctx.app.folder

    keep = partial(values.save_constant, storage, ctx.run_id)
    with running_users_code(ctx):
        child, args, kwargs = (inputs := Inputs(ctx)).call()
        args, kwargs = as_declared(child.function, args, kwargs)
        placer = AppPlacer(root, [Path(spec.code.uri.removeprefix("file://")), Path.cwd()])
        attributes = ctx.body.attributes
        source, module, tz = attributes["source"], attributes["module"], attributes.get("tz")
        use = Use(attributes.get("use", Use.TAKEN))
        builder = GraphBuilder(
            root, source, placer, keep, by_link, module=module, tz=tz, script=inputs.script(), use=use
        )
        params = params_as_json(inspect.signature(child.function).bind(*args, **kwargs).arguments)
        ctx.secrets.learn(secrets_of(params))
        graph = builder.build(child, args, kwargs, spec.nominal_time)
    code, added = spec.code, placer.files | builder.files
    if any(not (root / name).exists() for name in added):
        own = {str(path.relative_to(root)): path for path in root.rglob("*") if _is_code(path)}
        code = replace(code, snapshot=snapshots.save(storage, own | added), folder="")
    return subworkflow.start_child(ctx, replace(spec, workflow=graph, params=params, code=code))


def _is_code(path: Path) -> bool:
    return path.is_file() and "__pycache__" not in path.parts


def app(ctx: ActionContext) -> Outcome:
    """Starts an Oozie app as `rayflow run` would, with its job.properties."""
    path = ctx.body.value("app-path")
    given = as_properties(_params(ctx))
    passed = passed_by_python(ctx.spec.triggered, path, given)
    literal, given = set(given), {"oozie.wf.parent.id": ctx.run_id, **given}
    if "://" in path:
        found = apps.locate_uri(path, given, ctx.files, ctx.scratch, literal=literal)
    else:
        found = apps.locate(
            str(ctx.app.folder / path), given, ctx.files, staging=ctx.scratch, literal=literal
        )
    if found.kind != "workflow":
        raise InputError(f"{path} is a {found.kind}; only a workflow can be a step")
    graph, params = load_workflow(found)
    snapshot = snapshots.save(ctx.storage, folder_contents(found.folder))
    code = replace(ctx.spec.code, snapshot=snapshot, uri=found.uri, folder="")
    triggered = propagation.propagate_to_child(found, passed)
    return subworkflow.start_child(
        ctx, replace(ctx.spec, workflow=graph, params=params, code=code, triggered=triggered)
    )


def processor(ctx: ActionContext) -> Outcome:
    return run_processor(replace(ctx, body=with_params(ctx.body, _params(ctx))))


def external(ctx: ActionContext) -> Outcome:
    params, body = _params(ctx), ctx.body
    poll, cancel = body.value("poll") or None, body.value("cancel") or None
    with running_users_code(ctx):
        start = references.load(body.value("start"), ctx.app.folder)
        return hand_over(ctx, start, params, poll=poll, cancel=cancel, interval=float(body.value("interval")))


def approval(ctx: ActionContext) -> Outcome:
    return ask(ctx, **_params(ctx))


def _params(ctx: ActionContext) -> dict[str, Any]:
    with running_users_code(ctx):
        return {name: in_memory(value) for name, value in Inputs(ctx).call().items()}


ACTIONS = {each.__name__: each for each in (workflow, app, processor, external, approval)}
