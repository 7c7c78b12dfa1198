"""`kill`, `suspend`, `resume` and `rerun`."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from rayflow.cli.options import CommonOptions, Config, Defines, NoCache, RunId, Wait, option, parameters
from rayflow.cli.output import printable, stdout_aside
from rayflow.cli.running import follow, print_status
from rayflow.cli.schedules import RerunFlags, SlotFlags
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.ids import is_schedule
from rayflow.model.slot import SlotRerun
from rayflow.model.status import RunStatus
from rayflow.model.values import matches_masked
from rayflow.submission.requests import RerunRequest

if TYPE_CHECKING:
    from rayflow.client.protocol import Client

_KILL_SECONDS = 60
_OWNER_EXIT_SECONDS = 1.0


def kill(
    run_id: RunId,
    common: CommonOptions,
    chosen: SlotFlags,
    subtask: Annotated[int | None, option("N", "Stops only the subtask with this id.")] = None,
    action: Annotated[str | None, option("NAME", "The subtask's action.")] = None,
) -> None:
    """Stops a run and all that it started, or one subtask."""
    if action is not None and subtask is None:
        raise InputError("--action goes with --subtask; an action cannot be killed apart from its run")
    if chosen and subtask is not None:
        raise InputError("name slots or a subtask, not both")
    with common.client() as client:
        run_id = client.resolve(run_id)
        if subtask is not None:
            client.stop_subtask(run_id, subtask, action)
        elif chosen:
            client.kill_slots(client.resolve_schedule(run_id), numbers=chosen.slots, dates=chosen.dates)
        else:
            client.kill(run_id)
            client.wait(run_id, _KILL_SECONDS)
        print_status(client, run_id, common)


def suspend(run_id: RunId, common: CommonOptions) -> None:
    """Starts nothing more until `resume`. What is running finishes."""
    with common.client() as client:
        client.suspend(run_id := client.resolve(run_id))
        client.wait_until_not(run_id, RunStatus.PREP, RunStatus.RUNNING)
        print_status(client, run_id, common)


def resume(run_id: RunId, common: CommonOptions, wait: Wait = False) -> None:
    """Continues a suspended run. If its process has died, this one takes it over and runs it to its end."""
    with common.client() as client:
        run_id = client.resolve(run_id)
        _check_mounts(client, run_id, common)
        was_suspended = client.status(run_id) == RunStatus.SUSPENDED
        client.resume(run_id)
        if not (was_suspended or client.is_driving(run_id) or client.wait(run_id, _OWNER_EXIT_SECONDS).ended):
            with suppress(ConflictError):
                client.resume(run_id)  # Its owner may have been about to exit the first time.
        if wait or client.is_driving(run_id) or (client.status(run_id).ended and not was_suspended):
            follow(client, _outermost(client, run_id), common, kills=client.is_driving(run_id))
        client.wait_until_not(run_id, RunStatus.SUSPENDED)
        print_status(client, run_id, common)


def rerun(
    run_id: RunId,
    common: CommonOptions,
    chosen: SlotFlags,
    more: RerunFlags,
    failed: Annotated[bool, option(None, "Only what failed or never finished.", "--failed")] = False,
    same_code: Annotated[bool, option(None, "The code that it ran before.", "--same-code")] = False,
    no_cache: NoCache = False,
    skip: Annotated[list[str] | None, option("ACTION", "Keeps this action's outcome.")] = None,
    defines: Defines = None,
    config: Config = None,
    wait: Wait = False,
) -> None:
    """Runs an ended run again, under the same id and with the current version of its code."""
    with common.client() as client:
        run_id, params = client.resolve(run_id), parameters(defines, config)
        is_slots = bool(chosen or more or is_schedule(run_id))
        if is_slots and (skip or params):
            raise InputError(
                "a schedule's slots are rerun with their own parameters and all of their actions"
            )
        if is_slots:
            _check_mounts(client, run_id := client.resolve_schedule(run_id), common)
        code = "the code that it ran before" if same_code else client.rerun_code(run_id)
        print(printable(f"A rerun of {run_id} takes {code}."), file=sys.stderr)
        if is_slots:
            how = failed, same_code, more.refresh, more.cleanup, more.coordinator or ()
            client.rerun_slots(run_id, SlotRerun(chosen.slots, chosen.dates, *how, no_cache=no_cache))
        else:
            with stdout_aside():
                client.rerun(
                    run_id,
                    RerunRequest(failed, same_code, skip or (), params, common.mounts, no_cache=no_cache),
                )
        if wait or client.is_driving(run_id) or client.status(run_id).ended:
            follow(client, run_id, common, kills=client.is_driving(run_id))
        print_status(client, run_id, common)


def _check_mounts(client: "Client", run_id: str, common: CommonOptions) -> None:
    """Refuses a --mount that would change a run's mounts. One that repeats them is accepted."""
    for source, target in common.mounts.items():
        if not matches_masked((client.describe(run_id)["mounts"] or {}).get(source, ""), target):
            raise InputError(
                f"--mount {source} would have no effect: {run_id} keeps the mounts that it was started with. "
                "Start a new run, or deploy it again"
            )


def _outermost(client: "Client", run_id: str) -> str:
    """The top run that this process drives. A sub-workflow is taken over together with its parents."""
    while client.is_driving(run_id) and (parent := client.describe(run_id)["parent_id"]):
        if is_schedule(parent) or not client.is_driving(parent):
            break
        run_id = parent
    return run_id
