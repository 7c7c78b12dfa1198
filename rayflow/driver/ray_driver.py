"""Keeps a runner alive on the Ray that this process is connected to."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rayflow.cluster import embedded, placement, standing
from rayflow.cluster.worker_sets import Spares
from rayflow.driver import worker_calls
from rayflow.driver.messages import DriverRequest, ListNodes, PollCall, StartCall
from rayflow.model.errors import RayflowError
from rayflow.protocol import messages
from rayflow.protocol.messages import Claim, Retire, Variables
from rayflow.runner.actor import RunnerActor
from rayflow.settings import Settings

_ANSWER_SECONDS = 5
_START_SECONDS = 90
_RUNNER: Any = ray.remote(RunnerActor)


class Driver:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runner: Any = None
        self._calls: dict[int, Any] = {}
        self._numbers = count()

    def is_standing(self) -> bool:
        """Whether the cluster, and so the runner, outlives this process."""
        return not embedded.was_started_here()

    def handle(self, request: DriverRequest) -> Any:
        match request:
            case Claim(run_ids, holder, claims_queue):
                return self.claim(run_ids, holder, claims_queue)
            case ListNodes():
                return self.nodes()
            case StartCall():
                return self._start_call(request)
            case PollCall():
                return self._poll_call(request)
            case Retire():
                return self.close()

    def claim(self, run_ids: Mapping[str, Variables], holder: str | None, claims_queue: bool) -> None:
        """Sends the runner a `Claim`, after starting a runner if there is none alive."""
        if not ray.is_initialized():
            raise RayflowError("Ray was shut down while rayflow was using it")
        if claims_queue and not self._calls:
            self._spares.start_due(ray.get_runtime_context().get_node_id())
        claim = Claim(run_ids, holder, claims_queue)
        with suppress(ray.exceptions.RayActorError):
            if self._runner:
                return self._send(claim)
        self._runner = self._start_runner()
        return self._send(claim)

    def _send(self, claim: Claim) -> None:
        try:
            ray.get(self._runner.handle.remote(claim), timeout=max(_ANSWER_SECONDS, self._settings.lease))
        except ray.exceptions.GetTimeoutError:
            # The runner is paused or hung, and its lease has run out by now.
            ray.kill(self._runner)
            self._runner = None

    def _start_runner(self) -> Any:
        owner = secrets.token_hex(8)
        runner = _RUNNER.options(
            num_cpus=0,
            max_concurrency=1_000_000,
            name=messages.runner_name(owner),
            namespace=messages.NAMESPACE,
            lifetime="detached" if self.is_standing() else None,
            runtime_env=self._own_code() or None,
            # This node is known to reach the store, even if that is a local file.
            scheduling_strategy=NodeAffinitySchedulingStrategy(
                ray.get_runtime_context().get_node_id(), False
            ),
        ).remote()
        try:
            ray.get(runner.start.remote(self._settings, owner), timeout=_START_SECONDS)
        except ray.exceptions.RayError as error:
            ray.kill(runner)
            raise RayflowError(
                f"the runner did not start: {getattr(error, 'cause', None) or error}"
            ) from None
        return runner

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
        ref = worker_calls.start(request, self._settings.storage, self._own_code(), self._spares)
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

    def close(self) -> None:
        """Tells the runner to end once it has no run left."""
        if self._runner and ray.is_initialized():
            with suppress(ray.exceptions.RayError):
                ray.get(self._runner.handle.remote(Retire()), timeout=_ANSWER_SECONDS)
        self._runner = None
