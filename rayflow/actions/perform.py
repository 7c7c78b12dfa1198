"""One attempt of an action, decision or kill node, from its expressions to its outcome."""

import traceback
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from rayflow.actions import kinds
from rayflow.actions.context import ActionContext, RunnerClient
from rayflow.actions.stopping import StopSignal
from rayflow.files.app_files import AppFiles
from rayflow.files.filesystem import Files
from rayflow.model.element import Element
from rayflow.model.errors import ActionError, ForbiddenError, RayflowError, describe_missing_package
from rayflow.model.graph import TRACED, Action, Decision, Kill, action_of
from rayflow.model.outcome import Chose, Errored, Outcome, Succeeded
from rayflow.model.run import Attempt, RunSpec, Triggered
from rayflow.model.secret_detection import secrets_of
from rayflow.model.site import Site
from rayflow.oozie.el import ELError
from rayflow.oozie.workflow.el_scope import WorkflowScope, default_fs
from rayflow.store import evaluated_actions


@dataclass(frozen=True, slots=True)
class WorkerEnvironment:
    """What the worker has ready for it."""

    spec: RunSpec
    code: Path
    """The unpacked snapshot."""
    site: Site
    runner: RunnerClient
    scratch: Path
    log: BinaryIO
    stop: StopSignal
    is_away: bool = False
    """Whether this is another host than the runner's."""


def perform(attempt: Attempt, place: WorkerEnvironment) -> Outcome:
    """Never raises: whatever goes wrong is an outcome."""
    try:
        outcome = _perform(attempt, place)
    except ELError as error:
        outcome = Errored("EL_ERROR", str(error), fatal=True)
    except ForbiddenError as error:  # A refusal takes no error transition.
        outcome = Errored("JA010", str(error), fatal=True)
    except ActionError as error:
        outcome = Errored(error.code, error.message)
    except (RayflowError, OSError) as error:
        outcome = Errored("JA009" if isinstance(error, OSError) else "JA018", str(error))
    except Exception as error:
        place.log.write(traceback.format_exc().encode(errors="backslashreplace"))
        outcome = Errored("JA018", _lack_behind(error) or f"{type(error).__name__}: {error}")
    return outcome


def _lack_behind(error: Exception) -> str | None:
    """rayflow loads its parts when they are first used, so a node's missing package can show only now."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    loading = (frame.f_globals.get("__name__", "") for frame in frames if frame.f_code.co_name == "<module>")
    return (
        describe_missing_package(str(error), "its worker")
        if any(name.startswith("rayflow.") for name in loading)
        else None
    )


def _perform(attempt: Attempt, place: WorkerEnvironment) -> Outcome:
    task = place.spec.workflow.nodes[attempt.node]
    if (action := action_of(task)) and not action.templated:
        body = action.body
        if body.namespace == TRACED:
            return kinds.find_traced(body.attributes["does"])(context_for(attempt, place, body))
    else:
        files = _files(place, None)
        scope = WorkflowScope(
            run_id=attempt.run_id,
            spec=place.spec,
            run_number=attempt.run_number,
            last_error_node=attempt.last_error_node,
            record=place.runner.record,
            callback_url=place.runner.callback_url,
            site_zone=place.site.processing_timezone,
            files=files,
            app=(app := AppFiles(place.code, place.spec.code, files)),
            fetch_secret=place.runner.secrets.fetch,
        )
        if isinstance(task, Decision):
            return Chose(scope.decide(task))
        if isinstance(task, Kill):
            message = scope.render_with_references(task.message).strip()
            return Succeeded(result=place.runner.secrets.masker.text(message))
        assert isinstance(task, Action)
        shown = scope.evaluate_action(task, app.read)
        body = scope.with_secrets(shown)
        place.runner.secrets.learn(secrets_of(body))
        evaluated_actions.save(
            place.runner.storage,
            attempt.run_id,
            attempt.node,
            shown.map_text(place.runner.secrets.masker.text),
        )
        if body.tag == "sub-workflow" and (guard := scope.guard(app.read)):
            passed = Triggered(guard.passed_on(task))  # The child's spec is made from this.
            place = replace(place, spec=replace(place.spec, triggered=passed))
    return kinds.find(body.tag)(context_for(attempt, place, body))


def context_for(attempt: Attempt, place: WorkerEnvironment, body: Element | None = None) -> ActionContext:
    """Without a body, it is for a later part of an attempt, whose expressions were evaluated already."""
    action = action_of(place.spec.workflow.nodes[attempt.node])
    assert action
    files = _files(place, body)
    return ActionContext(
        run_id=attempt.run_id,
        spec=place.spec,
        action=action,
        attempt=attempt.number,
        recovering=attempt.recovering,
        body=body or Element(action.kind),
        files=files,
        app=AppFiles(place.code, place.spec.code, files),
        site=place.site,
        runner=place.runner,
        scratch=place.scratch,
        log=place.log,
        stop=place.stop,
    )


def _files(place: WorkerEnvironment, body: Element | None) -> Files:
    spec = place.spec
    return Files(
        spec.mounts, default_fs(spec, body), user=spec.params.get("user.name"), is_away=place.is_away
    )
