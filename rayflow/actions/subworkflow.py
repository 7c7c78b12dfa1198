"""The `sub-workflow` action. It reads and pins the child, and the runner takes over from there."""

from dataclasses import replace
from pathlib import Path

from rayflow.actions.context import ActionContext
from rayflow.files.code_files import folder_contents
from rayflow.files.uris import base_name, is_relative
from rayflow.model.clock import PROCESSING_ZONE
from rayflow.model.errors import ActionError, DefinitionError, InputError
from rayflow.model.outcome import Outcome, StartChild
from rayflow.model.run import Code, RunSpec
from rayflow.model.sla import WORKFLOW_URL
from rayflow.model.slot import PARENT_SLOT
from rayflow.oozie import apps
from rayflow.oozie.taint import propagation
from rayflow.oozie.workflow.functions import properties_of
from rayflow.oozie.workflow.loading import load_workflow
from rayflow.oozie.workflow.policies import OPTION_PROPERTIES
from rayflow.store import snapshots

MAX_DEPTH = 200

_SUPERPARENT = "oozie.wf.superparent.id"
_NEVER_INHERITED = (*apps.PATH_PROPERTIES.values(), WORKFLOW_URL, "oozie.wf.external.id")


def run(ctx: ActionContext) -> Outcome:
    check_depth(ctx)
    path = ctx.body.value("app-path")
    properties = _properties(ctx)
    try:
        app, code = _find(ctx, path, properties)
        # Every value has been evaluated once already, and a result is never evaluated again.
        app = replace(app, literal=frozenset(properties))
        workflow, params = load_workflow(app)
    except DefinitionError as error:
        raise ActionError(error.problems[0].code or "E0701", f"the sub-workflow {path}: {error}") from None
    except InputError as error:
        raise ActionError("E0710", str(error)) from None
    if params.get("oozie.wf.subworkflow.classpath.inheritance", "").lower() == "true":
        params["oozie.libpath"] = _with_parents_libraries(ctx, params.get("oozie.libpath", ""))
    passed = ctx.spec.triggered.properties if ctx.spec.triggered else {}
    triggered = propagation.propagate_to_child(app, passed)
    return start_child(
        ctx, replace(ctx.spec, workflow=workflow, params=params, code=code, triggered=triggered)
    )


def start_child(ctx: ActionContext, spec: RunSpec) -> StartChild:
    check_depth(ctx)
    return StartChild(replace(spec, source=None, depth=ctx.spec.depth + 1))


def check_depth(ctx: ActionContext) -> None:
    if ctx.spec.depth >= MAX_DEPTH:
        raise ActionError("SUBWF001", f"sub-workflows are nested more than {MAX_DEPTH} deep")


def _properties(ctx: ActionContext) -> dict[str, str]:
    """Oozie's own properties always reach the child, and the others with `<propagate-configuration/>`."""
    propagates = ctx.body.find("propagate-configuration") is not None
    inherited = {
        name: value
        for name, value in properties_of(ctx.spec).items()
        if propagates or name.startswith("oozie.") or name in ("group.name", PROCESSING_ZONE)
    }
    # rayflow's options in the action's configuration are for the action, not for each of the child's.
    own = {name: value for name, value in ctx.body.properties().items() if name not in OPTION_PROPERTIES}
    given = inherited | own
    return {
        **{name: value for name, value in given.items() if name not in _NEVER_INHERITED},
        "user.name": ctx.files.user,
        "oozie.wf.parent.id": ctx.run_id,
        _SUPERPARENT: ctx.spec.params.get(_SUPERPARENT) or ctx.spec.params.get(PARENT_SLOT, ctx.run_id),
        "oozie.action.subworkflow.depth": str(ctx.spec.depth + 1),
    }


def _with_parents_libraries(ctx: ActionContext, own: str) -> str:
    lib = ctx.app.uri("lib") if ctx.app.pinned("lib") else ""
    listed = f"{own},{lib},{ctx.spec.params.get('oozie.libpath', '')}".split(",")
    return ",".join(dict.fromkeys(filter(None, map(str.strip, listed))))


def _find(ctx: ActionContext, path: str, properties: dict[str, str]) -> tuple[apps.App, Code]:
    """A child inside its parent's snapshot is read from there, so the whole app is pinned as one."""
    if copy := ctx.app.pinned(path):
        folder, name = (copy, "workflow.xml") if copy.is_dir() else (copy.parent, base_name(path))
        if (folder / name).is_file():
            inside = folder.relative_to(ctx.app.root)
            code = replace(ctx.spec.code, folder="" if inside == Path() else str(inside))
            return apps.app_at("workflow", folder / name, code.app_uri, properties, given=path), code
    app = apps.locate_uri(
        ctx.app.uri(path) if is_relative(path) else path, properties, ctx.files, ctx.scratch
    )
    snapshot = snapshots.save(ctx.storage, folder_contents(app.folder))
    return app, Code(snapshot, app.uri, runtime_env=ctx.spec.code.runtime_env)
