"""`run`, and following a run to its end."""

import signal
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from rayflow.cli.common import (
    Config,
    Defines,
    NominalTime,
    Shared,
    Target,
    parameters,
    print_json,
    stdout_aside,
)
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.values import without_nulls
from rayflow.submission.requests import RunRequest

if TYPE_CHECKING:
    from rayflow.client.protocol import Client


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Processors")


@dataclass(frozen=True)
class JobFlags:
    """All text: `model.options` reads them, as it does for XML and Python."""

    mode: Annotated[str | None, _option("NAME", "standalone, broadcast, map or sharding.")] = None
    shards: Annotated[str | None, _option("LIST", "Such as 0=a,1=b.")] = None
    group: Annotated[str | None, _option("NAME", "Only nodes with this rayflow.io/group label.")] = None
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


@dataclass(frozen=True)
class CodeFlags:
    """What `run`, `submit` and `deploy` all take."""

    entry: Annotated[
        str | None,
        typer.Option(
            metavar="TARGET", help="What to run in a folder, a zip or a wheel, which is then sent whole."
        ),
    ] = None
    runtime_env: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A Ray runtime environment, as YAML or JSON.")
    ] = None
    defines: Defines = None
    config: Config = None

    def request(self, target: str, shared: Shared, flags: JobFlags, at: str | None = None) -> RunRequest:
        params, options = parameters(self.defines, self.config), without_nulls(asdict(flags))
        return RunRequest(target, params, options, at, shared.mounts, self.entry, self._environment())

    def _environment(self) -> dict[str, Any]:
        if (path := self.runtime_env) is None:
            return {}
        from rayflow.cli.environments import read_environment

        if not (environment := read_environment(path)):
            raise InputError(
                f"{path} holds no runtime environment; `deploy --reset runtime-env` drops an app's"
            )
        return environment


def run(
    target: Target,
    shared: Shared,
    flags: JobFlags,
    code: CodeFlags,
    nominal_time: NominalTime = None,
) -> None:
    """Runs a workflow, a coordinator or a processor to its end. Ctrl-C kills it."""
    request = code.request(target, shared, flags, nominal_time)
    with shared.client() as client:
        with stdout_aside():
            run_id = client.submit(request)
        follow(client, run_id, shared)


def follow(client: "Client", run_id: str, shared: Shared, *, kills: bool = True) -> NoReturn:
    """Shows progress until the run has ended, and exits as it ended. A second Ctrl-C does not wait."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        _watch(client, run_id, shared)
    except KeyboardInterrupt:
        if not kills:
            raise
        print(f"Killing {run_id}. Press Ctrl-C again to leave at once.", file=sys.stderr)
        with suppress(ConflictError):
            client.kill(run_id)
        client.wait(run_id)
    from rayflow.cli.display import console, show_ending

    view: dict[str, Any] = dict(client.describe(run_id))
    if view["subtasks"]["failed"]:
        view["failures"] = client.failures(run_id)
    print_json(view) if shared.json else show_ending(view, shared, console())
    raise typer.Exit(0 if view["status"] == "SUCCEEDED" else 1)


def _watch(client: "Client", run_id: str, shared: Shared) -> None:
    """With its imports: they take a while, and a Ctrl-C meanwhile must kill the run too."""
    from rayflow.cli.display import console
    from rayflow.cli.progress import watch

    watch(client, run_id, console(stderr=shared.json))
