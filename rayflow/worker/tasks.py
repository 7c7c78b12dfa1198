"""The Ray tasks that a runner submits. Ray's retries are off: only the engine knows what may run again."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import ray

from rayflow.actions.context import TaskGroup
from rayflow.authoring import attempt_secrets, reporting
from rayflow.authoring.attempt_secrets import AttemptSecrets
from rayflow.model.element import Element
from rayflow.model.errors import DamagedError, InputError, SecretKeyError
from rayflow.model.options import Mode
from rayflow.model.outcome import Errored, Outcome, Succeeded
from rayflow.model.secret_detection import secrets_of_output
from rayflow.protocol import messages
from rayflow.protocol.messages import TaskEnded
from rayflow.protocol.storage_relay import is_full
from rayflow.worker import cleanup
from rayflow.worker.report_sender import ReportSender
from rayflow.worker.task_context import TaskContext, connect


def run_action(owner: str, task_id: int, *after: None) -> Any:
    """`after` has the refs of the tasks that this one follows: Ray starts it when they have returned."""
    return run_step(owner, task_id)[0]


def run_step(owner: str, task_id: int, *after: None) -> tuple[Any, Any]:
    """Like `run_action`, with a second return: the step's value, for the steps that read it."""
    if (begun := (runner := connect(owner)).begin(task_id)) is None:
        return None, None
    setup, spec = begun
    if worker_set := setup.worker_set:
        _WATCHER.begin_task(partial(runner.call, messages.GetWorkerSet(worker_set)))
    try:
        while True:
            answer, value = _run_and_report(_ActionTask(runner, task_id, setup, spec))
            if not isinstance(answer, messages.GoOn):
                return answer, value
            task_id, setup = answer.task_id, answer.setup
    finally:
        runner.spare_folder.remove()
        _WATCHER.end_task()


class _ActionTask(TaskContext):
    def pool(self, body: Element) -> TaskGroup:
        from rayflow.worker.pool_tasks import RayPool

        return RayPool(self, body)


def _run_and_report(task: TaskContext) -> tuple[Any, Any]:
    assignment = task.setup.assignment
    has_items = isinstance(assignment, messages.RunBatch) and assignment.job.mode != Mode.STANDALONE
    reports = ReportSender(task.ask, has_items=has_items)
    try:
        with attempt_secrets.in_use(task.secrets):
            with reporting.recording(reports), closing(reports):
                result = _run_assignment(task)
            if task.refusal:
                result = TaskEnded(Errored("JA018", task.refusal))
            if isinstance(result, TaskEnded):
                result = TaskEnded(_masked(result.outcome, task.secrets), task.value is not None)
    except OSError as error:
        if is_full(error):  # The task counts as lost, and its free retries would all come at once.
            task.wait_for_room()
        raise
    finally:
        task.close()
    value, task.value = task.value, None
    if isinstance(result, TaskEnded):
        # Committed before this returns, and so before Ray starts what follows.
        return task.ask(result), value
    return result, None


def _masked(outcome: Outcome, secrets: AttemptSecrets) -> Outcome:
    """Masks an error, or learns the secrets in a result, before the outcome is stored."""
    if isinstance(outcome, Errored):
        details = secrets.masker.value(outcome.result) if isinstance(outcome.result, dict) else outcome.result
        return replace(outcome, message=secrets.masker.text(outcome.message), result=details)
    try:
        secrets.learn(
            secrets_of_output(replace(outcome, value=None)) if isinstance(outcome, Succeeded) else ()
        )
    except InputError as error:
        return Errored("JA018", str(error))
    return outcome


def _run_assignment(task: TaskContext) -> Any:
    # Imported here, so that neither the runner nor a worker loads more of the actions than it uses.
    from rayflow.actions.perform import context_for, perform

    attempt = task.setup.attempt
    try:
        env = task.open()
    except (DamagedError, SecretKeyError) as error:
        return TaskEnded(Errored("JA018", str(error), fatal=True))
    try:
        match task.setup.assignment:
            case messages.RunBatch(job, batch, round_):
                from rayflow.actions.fanout.supervisor import BatchChannel
                from rayflow.actions.fanout_tasks import run_batch

                progress_file = task.folder / cleanup.PROGRESS_FILE
                channel = BatchChannel(task.orders, task.ask, progress_file, task.send_log)
                return run_batch(context_for(attempt, env), job, batch, round_, channel)
            case messages.FinishFanOut(state, segments):
                from rayflow.actions.fanout_tasks import finish

                return TaskEnded(finish(context_for(attempt, env), state, segments))
            case messages.CallExternalJob(external, function):
                from rayflow.actions.external import call_job

                return messages.ExternalJobStatus(call_job(context_for(attempt, env), external, function))
    except (InputError, DamagedError) as error:
        return TaskEnded(Errored("JA018", str(error)))
    return TaskEnded(perform(attempt, env))


class _RunWatcher:
    """Ends a worker that belongs to a run's worker set, once that run is over."""

    def __init__(self) -> None:
        self._idle_since: float | None = None
        self._thread: threading.Thread | None = None

    def begin_task(self, is_in_use: Callable[[], bool]) -> None:
        self._idle_since = None
        if not self._thread:
            self._thread = threading.Thread(target=self._watch, args=[is_in_use], daemon=True)
            self._thread.start()

    def end_task(self) -> None:
        self._idle_since = time.monotonic()

    def _watch(self, is_in_use: Callable[[], bool]) -> None:
        """Polls, because Ray never ends an idle worker that has a call open."""
        with suppress(OSError, ray.exceptions.RayError):  # The runner is gone, and the set with it.
            while (idle := self._seconds_idle()) < 0.25 or is_in_use():
                time.sleep(min(0.25 + idle / 4, 5))
        os._exit(0)

    def _seconds_idle(self) -> float:
        return 0 if (since := self._idle_since) is None else time.monotonic() - since


_WATCHER = _RunWatcher()

# Not as decorators: a function that keeps its own name is sent to workers by that name, not by value.
action: Any = ray.remote(max_retries=0)(run_action)
step: Any = ray.remote(max_retries=0)(run_step)
sweep: Any = ray.remote(max_retries=3, num_cpus=0)(cleanup.sweep)
kill: Any = ray.remote(max_retries=3, num_cpus=0)(cleanup.kill)
