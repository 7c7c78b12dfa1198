"""Keeps a runner alive on the Ray that this process is connected to."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rayflow.cluster import placement, ray_internals, standing
from rayflow.cluster.worker_sets import Spares
from rayflow.driver import worker_calls
from rayflow.driver.messages import DriverRequest, ListNodes, PollCall, RunnerCrashedError, StartCall
from rayflow.model.errors import RayflowError
from rayflow.protocol import messages
from rayflow.protocol.messages import Claim, Retire, Variables
from rayflow.runner.actor import RunnerActor
from rayflow.settings import Settings

_ANSWER_SECONDS = 5
_START_SECONDS = (10, 20, 60)
_LINES_SHOWN = 30
_RUNNER: Any = ray.remote(RunnerActor)


class _Runner(NamedTuple):
    actor: Any
    owner: str
    pid: int


class Driver:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runners: dict[str, _Runner] = {}
        self._calls: dict[int, Any] = {}
        self._numbers = count()

    def is_standing(self) -> bool:
        """Whether the cluster, and so the runner, outlives this process."""
        return not ray_internals.was_started_here()

    def handle(self, request: DriverRequest) -> Any:
        match request:
            case Claim():
                return self._claim(request)
            case ListNodes():
                return self.nodes()
            case StartCall():
                return self._start_call(request)
            case PollCall():
                return self._poll_call(request)
            case Retire():
                return self._retire(request)

    def _claim(self, claim: Claim) -> None:
        """Starts the runner if need be. Raises `RunnerCrashedError` once for each one that has died."""
        if not ray.is_initialized():
            raise RayflowError("Ray was shut down while rayflow was using it")
        if claim.claims_queue and not self._calls:
            self._spares.start_due(ray.get_runtime_context().get_node_id())
        runner = self._runners[claim.runner] = self._runners.get(claim.runner) or self._start_runner()
        try:
            ray.get(runner.actor.handle.remote(claim), timeout=max(_ANSWER_SECONDS, self._settings.lease))
        except ray.exceptions.GetTimeoutError:
            ray.kill(self._runners.pop(claim.runner).actor)
            raise RunnerCrashedError(runner.owner, "it did not answer for as long as its lease") from None
        except ray.exceptions.RayActorError as error:
            del self._runners[claim.runner]
            raise RunnerCrashedError(runner.owner, _cause_of_death(runner.pid, error)) from None

    def _start_runner(self) -> _Runner:
        """One that is paused as it starts has no lease to lose, so it is replaced after a few seconds."""
        # This node is known to reach the store, even if that is a local file.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), False)
        for seconds in _START_SECONDS:
            owner = secrets.token_hex(8)
            actor = _RUNNER.options(
                num_cpus=0,
                max_concurrency=1_000_000,
                name=messages.runner_name(owner),
                namespace=messages.NAMESPACE,
                lifetime="detached" if self.is_standing() else None,
                runtime_env=standing.runner_env(self._settings.lease) if self.is_standing() else None,
                scheduling_strategy=here,
            ).remote()
            try:
                return _Runner(
                    actor, owner, ray.get(actor.start.remote(self._settings, owner), timeout=seconds)
                )
            except ray.exceptions.RayError as error:
                ray.kill(actor)
                problem = getattr(error, "cause", None) or error
                if not isinstance(error, ray.exceptions.GetTimeoutError | ray.exceptions.RayActorError):
                    break
        raise RayflowError(f"the runner did not start: {problem}")

    def changes_to(self, environ: Mapping[str, str]) -> Variables:
        """How `environ` differs from the workers' environment. A caller who starts Ray chooses that."""
        return {}

    def nodes(self) -> list[dict[str, Any]]:
        return [
            {"id": n.id, "host": n.host, "alive": n.alive, "group": n.group, "resources": dict(n.resources)}
            for n in placement.list_nodes()
        ]

    def _start_call(self, request: StartCall) -> int:
        """Returns the number by which to poll the call."""
        ref = worker_calls.start(request, self._settings, self._own_code(), self._spares)
        self._calls[number := next(self._numbers)] = ref
        return number

    def _own_code(self) -> dict[str, Any]:
        return standing.runtime_env() if self.is_standing() else {}

    @cached_property
    def _spares(self) -> Spares:
        return worker_calls.spares(self._own_code())

    def _poll_call(self, request: PollCall) -> str | None:
        """The call's answer as JSON, or None if it has none yet."""
        ref = self._calls.pop(request.number)
        if (text := worker_calls.answer(ref)) is None and request.give_up:
            ray.cancel(ref, force=True)
        elif text is None:
            self._calls[request.number] = ref
        return text

    def _retire(self, request: Retire) -> None:
        for name in [name for name in self._runners if request.runner in (None, name)]:
            with suppress(ray.exceptions.RayError):
                ray.get(self._runners.pop(name).actor.handle.remote(request), timeout=_ANSWER_SECONDS)

    def close(self) -> None:
        """Tells the runners to end once they have no run left."""
        if ray.is_initialized():
            self._retire(Retire())


def _cause_of_death(pid: int, error: Exception) -> str:
    """The runner's last words, which for a crash in Ray's own code are the check that failed."""
    lines = [line for line in ray_internals.error_output_of(pid).splitlines() if not line.startswith(":")]
    marks = (messages.GAVE_UP, "Check failed", "Fatal Python error", "the runner failed")
    first = next((at for at, line in enumerate(lines) if any(mark in line for mark in marks)), None)
    if first is not None:
        return "\n".join(lines[first : first + _LINES_SHOWN])
    return str(error).rpartition("Worker exit detail: ")[2].strip()
