"""`run`, and following a run to its end."""

import signal
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from rayflow.cli.options import (
    CommonOptions,
    Config,
    Defines,
    NoCache,
    NominalTime,
    Priority,
    Target,
    option,
    parameters,
)
from rayflow.cli.output import print_json, stdout_aside
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.values import without_nulls
from rayflow.submission.requests import RunRequest

if TYPE_CHECKING:
    from rayflow.client.protocol import Client


_option = partial(option, rich_help_panel="Processors")


@dataclass(frozen=True)
class JobFlags:
    """A processor's options. They stay text here: `model.options` parses them, as it does for XML."""

    mode: Annotated[str | None, _option("NAME", "standalone, broadcast, map or sharding.")] = None
    shards: Annotated[str | None, _option("LIST", "Such as 0=a,1=b.")] = None
    group: Annotated[str | None, _option("NAME", "Only nodes with this rayflow.io/group label.")] = None
    pool: Annotated[str | None, _option("NAME", "A pool in which each subtask takes its turn.")] = None
    concurrency: Annotated[str | None, _option("N", "The most subtasks at once.")] = None
    node_concurrency: Annotated[str | None, _option("N", "The most subtasks at once on a node.")] = None
    threads: Annotated[str | None, _option("N", "Subtasks at once in each worker, for I/O.")] = None
    rate: Annotated[str | None, _option("N", "The most subtasks to start in a second.")] = None
    retries: Annotated[str | None, _option("N", "Retries of the job.")] = None
    retry_delay: Annotated[str | None, _option("DURATION", "The wait before the first.")] = None
    retry_backoff: Annotated[str | None, _option("FACTOR", "How each wait grows.")] = None
    timeout: Annotated[str | None, _option("DURATION", "For each attempt of the job.")] = None
    subtask_retries: Annotated[str | None, _option("N", "Retries of each subtask.")] = None
    subtask_retry_delay: Annotated[str | None, _option("DURATION", "The wait before the first.")] = None
    subtask_retry_backoff: Annotated[str | None, _option("FACTOR", "How each wait grows.")] = None
    subtask_timeout: Annotated[str | None, _option("DURATION", "For each attempt of a subtask.")] = None
    tolerance: Annotated[str | None, _option("N|P%", "Subtasks that may fail.")] = None
    grace: Annotated[str | None, _option("DURATION", "Between the kill hook and force.")] = None
    num_cpus: Annotated[str | None, _option("N", "CPUs for each worker.")] = None
    num_gpus: Annotated[str | None, _option("N", "GPUs for each worker.")] = None
    memory: Annotated[str | None, _option("SIZE", "Memory for each worker.")] = None
    resources: Annotated[str | None, _option("LIST", "Custom resources, such as ssd=1.")] = None
    result_limit: Annotated[str | None, _option("SIZE", "The longest result.")] = None
    max_depth: Annotated[str | None, _option("N", "The deepest tree.")] = None
    batch: Annotated[str | None, _option("N", "Subtasks for one call of process_batch.")] = None
    max_failures: Annotated[str | None, _option("N", "Give up after this many failed subtasks.")] = None


@dataclass(frozen=True)
class CodeFlags:
    """What `run`, `submit` and `deploy` all take."""

    entry: Annotated[str | None, option("TARGET", "What to run in a folder, zip or wheel, sent whole.")] = (
        None
    )
    runtime_env: Annotated[Path | None, option("FILE", "A Ray runtime environment, as YAML or JSON.")] = None
    priority: Priority = None
    defines: Defines = None
    config: Config = None

    def request(
        self,
        target: str,
        common: CommonOptions,
        flags: JobFlags,
        at: str | None = None,
        no_cache: bool = False,
    ) -> RunRequest:
        params, options = parameters(self.defines, self.config), without_nulls(asdict(flags))
        return RunRequest(
            target,
            params,
            options,
            at,
            common.mounts,
            self.entry,
            self._environment(),
            self.priority,
            no_cache,
        )

    def _environment(self) -> dict[str, Any]:
        if (path := self.runtime_env) is None:
            return {}
        from rayflow.cli.runtime_env import read_environment

        if environment := read_environment(path):
            return environment
        raise InputError(f"{path} holds no runtime environment; `deploy --reset runtime-env` drops an app's")


def run(
    target: Target,
    common: CommonOptions,
    flags: JobFlags,
    code: CodeFlags,
    nominal_time: NominalTime = None,
    no_cache: NoCache = False,
) -> None:
    """Runs a workflow, a coordinator or a processor to its end. Ctrl-C kills it."""
    request = code.request(target, common, flags, nominal_time, no_cache)
    with common.client() as client:
        with stdout_aside():
            run_id = client.submit(request)
        follow(client, run_id, common)


def follow(client: "Client", run_id: str, common: CommonOptions, *, kills: bool = True) -> NoReturn:
    """Shows progress until the run has ended, and exits as it ended. A second Ctrl-C does not wait."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        # Imported here, since that takes a while, and a Ctrl-C meanwhile must kill the run too.
        from rayflow.cli import progress, rich_layout

        progress.watch(client, run_id, rich_layout.console(stderr=common.json))
    except KeyboardInterrupt:
        if not kills:
            raise
        print(f"Killing {run_id}. Press Ctrl-C again to leave at once.", file=sys.stderr)
        with suppress(ConflictError):
            client.kill(run_id)
        client.wait(run_id)
    from rayflow.cli.display import show_job

    view = client.describe(run_id)
    failures = client.failures(run_id) if view["subtasks"]["failed"] else []
    if common.json:
        print_json({**view, "failures": failures} if view["subtasks"]["failed"] else view)
    else:
        show_job(view, failures, common.where, with_actions=False)
    raise typer.Exit(0 if view["status"] == "SUCCEEDED" else 1)


def print_status(client: "Client", job_id: str, common: CommonOptions) -> None:
    view = client.describe(job_id)
    common.print(view, f"{job_id} {view['status']}")
