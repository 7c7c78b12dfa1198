"""One attempt of an action, decision or kill node, from its expressions to its outcome."""

import traceback
from dataclasses import replace

from rayflow.actions import kinds
from rayflow.actions.context import ActionContext, WorkerEnvironment
from rayflow.files.app_files import AppFiles
from rayflow.files.filesystem import Files
from rayflow.model.element import TRACED, Element
from rayflow.model.errors import ActionError, ForbiddenError, RayflowError, describe_missing_package
from rayflow.model.graph import Action, Decision, Kill, action_of
from rayflow.model.outcome import Chose, Errored, Outcome, Succeeded
from rayflow.model.run import Attempt, Triggered
from rayflow.model.secret_detection import secrets_of
from rayflow.oozie.el import ELError
from rayflow.oozie.el_scope import WorkflowScope, default_fs
from rayflow.store import evaluated_actions


def perform(attempt: Attempt, env: WorkerEnvironment) -> Outcome:
    """Never raises: whatever goes wrong is an outcome."""
    try:
        outcome = _perform(attempt, env)
    except ELError as error:
        outcome = Errored("EL_ERROR", str(error), fatal=True)
    except ForbiddenError as error:  # A refusal takes no error transition.
        outcome = Errored("JA010", str(error), fatal=True)
    except ActionError as error:
        outcome = Errored(error.code, error.message)
    except (RayflowError, OSError) as error:
        outcome = Errored("JA009" if isinstance(error, OSError) else "JA018", str(error))
    except Exception as error:
        env.log.write(traceback.format_exc().encode(errors="backslashreplace"))
        outcome = Errored("JA018", _missing_package(error) or f"{type(error).__name__}: {error}")
    return outcome


def _missing_package(error: Exception) -> str | None:
    """Names a package that this node lacks. rayflow imports lazily, so that can show only now."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    loading = (frame.f_globals.get("__name__", "") for frame in frames if frame.f_code.co_name == "<module>")
    is_own_import = any(name.startswith("rayflow.") for name in loading)
    return describe_missing_package(str(error), "its worker") if is_own_import else None


def _perform(attempt: Attempt, env: WorkerEnvironment) -> Outcome:
    task = env.spec.workflow.nodes[attempt.node]
    if (action := action_of(task)) and not action.templated:
        body = action.body
        if body.namespace == TRACED:
            return kinds.find_traced(body.attributes["does"])(context_for(attempt, env, body))
    else:
        files = _files(env, None)
        scope = WorkflowScope(
            run_id=attempt.run_id,
            spec=env.spec,
            run_number=attempt.run_number,
            last_error_node=attempt.last_error_node,
            record=env.runner.record,
            callback_url=env.runner.callback_url,
            site_zone=env.site.processing_timezone,
            site=env.site,
            files=files,
            app=(app := AppFiles(env.code, env.spec.code, files)),
            fetch_secret=env.runner.secrets.fetch,
        )
        if isinstance(task, Decision):
            return Chose(scope.decide(task))
        if isinstance(task, Kill):
            message = scope.render_with_references(task.message).strip()
            return Succeeded(result=env.runner.secrets.masker.text(message))
        assert isinstance(task, Action)
        shown = scope.evaluate_action(task, app.read)
        body = scope.with_secrets(shown)
        env.runner.secrets.learn(secrets_of(body))
        evaluated_actions.save(
            env.runner.storage,
            attempt.run_id,
            attempt.node,
            shown.map_text(env.runner.secrets.masker.text),
        )
        if body.tag == "sub-workflow" and (guard := scope.guard(app.read)):
            passed = Triggered(guard.passed_on(task))  # The child's spec is made from this.
            env = replace(env, spec=replace(env.spec, triggered=passed))
    return kinds.find(body.tag)(context_for(attempt, env, body))


def context_for(attempt: Attempt, env: WorkerEnvironment, body: Element | None = None) -> ActionContext:
    """`body` is left out for a later task of an attempt, whose expressions were evaluated already."""
    action = action_of(env.spec.workflow.nodes[attempt.node])
    assert action
    files = _files(env, body)
    return ActionContext(
        run_id=attempt.run_id,
        spec=env.spec,
        action=action,
        attempt=attempt.number,
        recovering=attempt.recovering,
        body=body or Element(action.kind),
        files=files,
        app=AppFiles(env.code, env.spec.code, files),
        site=env.site,
        runner=env.runner,
        scratch=env.scratch,
        cache=env.cache,
        log=env.log,
        stop=env.stop,
    )


def _files(env: WorkerEnvironment, body: Element | None) -> Files:
    spec = env.spec
    return Files(
        spec.mounts,
        default_fs(spec, body),
        user=spec.params.get("user.name"),
        is_other_host=env.is_other_host,
    )
