"""Which module runs each kind of action."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points

from rayflow.actions.context import ActionContext
from rayflow.model.errors import ActionError, did_you_mean
from rayflow.model.outcome import Errored, Outcome, Succeeded
from rayflow.oozie.unsupported import unknown_credential, unsupported_launcher

ActionFunction = Callable[[ActionContext], Outcome]

ENTRY_POINT_GROUP = "rayflow.actions"

# Names, not modules: a worker imports only the kind that it runs.
_MODULES = {
    "approval": "approval",
    "distcp": "distcp",
    "email": "email",
    "external": "external",
    "fs": "fs",
    "git": "git",
    "hive": "hadoop.hive",
    "hive2": "hadoop.hive2",
    "java": "hadoop.java",
    "map-reduce": "mapreduce",
    "pig": "hadoop.pig",
    "processor": "processor",
    "python": "python",
    "shell": "shell",
    "spark": "hadoop.spark",
    "sqoop": "hadoop.sqoop",
    "ssh": "ssh",
    "sub-workflow": "subworkflow",
}


def find_traced(does: str) -> ActionFunction:
    """The function for an action of a Python workflow. Only its module is imported."""
    if does == "step":
        from rayflow.actions.steps import step

        return step.run
    if does == "map":
        from rayflow.actions.steps import map_step

        return map_step.run
    if does in ("return", "switch"):
        from rayflow.actions import done_flags
        from rayflow.actions.steps import control

        return done_flags.gather_and_flag if does == "return" else control.switch
    from rayflow.actions.steps import nested

    return nested.ACTIONS[does]


def find(kind: str) -> ActionFunction:
    """The function for an element's tag: rayflow's own, or another package's by its entry point."""
    if kind in _MODULES:
        return partial(_run_builtin, import_module(f"rayflow.actions.{_MODULES[kind]}").run)
    for entry in entry_points(group=ENTRY_POINT_GROUP, name=kind):
        try:
            return partial(_run_plugin, entry.load())
        except Exception as error:  # Importing another package can raise anything.
            raise ActionError(
                "E0723", f"cannot load <{kind}> actions from {entry.value}: {error!r}"
            ) from error
    known = sorted({*_MODULES, *entry_points(group=ENTRY_POINT_GROUP).names})
    raise ActionError(
        "E0723",
        f"there is no action type <{kind}>, and no installed package adds it to the entry points "
        f"'{ENTRY_POINT_GROUP}'{did_you_mean(kind, known)}",
    )


def _run_builtin(run: ActionFunction, ctx: ActionContext) -> Outcome:
    """A refused action takes no error transition, or the run could succeed without it."""
    if name := unknown_credential(ctx.body):  # Oozie has this error too, so it is not a refusal.
        raise ActionError("JA021", f"there is no credential '{name}' in <credentials>")
    cause = unsupported_launcher(ctx.body)
    return Errored("JA010", cause, fatal=True) if cause else run(ctx)


def _run_plugin(function: Callable[[ActionContext], object], ctx: ActionContext) -> Outcome:
    """A plugin returns its action's data or raises, so that it need not import anything from rayflow."""
    data = function(ctx)
    if not isinstance(data, Mapping | None):
        kind = type(data).__name__
        raise ActionError("JA018", f"a <{ctx.body.tag}> action must return a dict or None, not a {kind}")
    return Succeeded({str(name): str(value) for name, value in (data or {}).items()})
