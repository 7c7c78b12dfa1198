"""The Ray tasks. Ray's own retries are off: only the engine knows what may run again."""

from dataclasses import replace
from functools import partial
from typing import Any

import ray

from rayflow.authoring import attempt_secrets
from rayflow.authoring.attempt_secrets import AttemptSecrets
from rayflow.cluster.worker_sets import RunWatcher
from rayflow.model.errors import DamagedError, InputError, SecretKeyError
from rayflow.model.outcome import Errored, Succeeded
from rayflow.model.secret_detection import secrets_of_output
from rayflow.protocol.messages import CloseJob, Finish, IsWorkerSetInUse, RunBatch, Visit, Visited
from rayflow.worker import cleanup
from rayflow.worker.task_context import Link, node_folder, runner_of

_WATCHER = RunWatcher()


def run_errand(owner: str, number: int, *after: None) -> Any:
    """`after` has the refs of the tasks that this one follows: Ray starts it when they have returned."""
    return run_step(owner, number)[0]


def run_step(owner: str, number: int, *after: None) -> tuple[Any, Any]:
    """Its second return is a step's value, for the steps that read it."""
    if (link := runner_of(owner).begin(number)) is None:
        return None, None
    if worker_set := link.briefing.worker_set:
        _WATCHER.begin_task(partial(link.runner.call, IsWorkerSetInUse(worker_set)))
    try:
        return _report(link)
    finally:
        _WATCHER.end_task()


def _report(link: Link) -> tuple[Any, Any]:
    try:
        with attempt_secrets.in_use(link.secrets):
            news = _protected(_carry_out(link), link.secrets)
    finally:
        link.close()
    value, link.value = link.value, None
    if isinstance(news, Finish):
        # Committed before this returns, and so before Ray starts what follows.
        return link.say(news), value
    return news, None


def _protected(news: Any, secrets: AttemptSecrets) -> Any:
    """Learns the secrets in what an action gave, and masks what it said, before either is stored."""
    if not isinstance(news, Finish):
        return news
    outcome, masker = news.outcome, secrets.masker
    if isinstance(outcome, Errored):
        details = masker.value(outcome.result) if isinstance(outcome.result, dict) else outcome.result
        return Finish(replace(outcome, message=masker.text(outcome.message), result=details))
    try:
        secrets.learn(secrets_of_output(outcome) if isinstance(outcome, Succeeded) else ())
    except InputError as error:
        return Finish(Errored("JA018", str(error)))
    return news


def _carry_out(link: Link) -> Any:
    # Imported here, so that the runner and a sweep need not load what actions do.
    from rayflow.actions import perform

    attempt, assignment = link.briefing.attempt, link.briefing.assignment
    try:
        code, log = link.open()
    except (DamagedError, SecretKeyError) as error:
        return Finish(Errored("JA018", str(error), fatal=True))
    place = perform.WorkerEnvironment(
        link.spec, code, link.runner.welcome.site, link, link.scratch, log, link.stop, link.runner.is_away
    )
    try:
        match assignment:
            case RunBatch(job, batch, round_):
                from rayflow.actions.fanout_tasks import Line, run_batch

                line = Line(link.orders, link.say, link.folder / cleanup.NOTE, link.send_log)
                return run_batch(perform.context_for(attempt, place), job, batch, round_, line)
            case CloseJob(state, segments):
                from rayflow.actions.processor import close

                return Finish(close(perform.context_for(attempt, place), state, segments))
            case Visit(outside, function):
                from rayflow.actions.external import visit

                return Visited(visit(perform.context_for(attempt, place), outside, function))
    except (InputError, DamagedError) as error:
        return Finish(Errored("JA018", str(error)))
    return Finish(perform.perform(attempt, place))


def run_sweep(store_id: str, mark: str) -> cleanup.Remains:
    return cleanup.sweep(node_folder(store_id), store_id, mark)


# Not as decorators: a function that keeps its own name is sent to workers by that name, not by value.
errand: Any = ray.remote(max_retries=0)(run_errand)
step: Any = ray.remote(max_retries=0)(run_step)
sweep: Any = ray.remote(max_retries=3, num_cpus=0)(run_sweep)
