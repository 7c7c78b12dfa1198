"""Runs an ended run again under its id: chooses its code, checks that it can go on, and reopens it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from rayflow.control import reruns
from rayflow.model.errors import ConflictError, InputError, NotFoundError
from rayflow.model.run import RunSpec
from rayflow.model.secret_masking import Masker
from rayflow.model.slot import SlotRerun
from rayflow.model.values import as_properties
from rayflow.oozie.reruns import as_typed, read_rerun, with_params
from rayflow.queries import app_views, rerun_code, seen
from rayflow.schedules import operations
from rayflow.store import commands, runs, schedules
from rayflow.store.commands import Verb
from rayflow.submission import app_runs, coordinator_runs, rerun_checks
from rayflow.submission.requests import RerunRequest
from rayflow.submission.resolve import Resolver


def rerun(
    resolver: Resolver,
    run_id: str,
    asked: RerunRequest,
    user: str,
    owner: Callable[[sa.Connection], str | None],
) -> runs.RunRow:
    """Changes nothing if it is refused. `owner` gives the run's owner, within the last transaction."""
    store = resolver.store
    with store.database.read() as connection:
        row, earlier = runs.get(connection, run_id), runs.spec_of(connection, run_id)
        _check_seen(connection, row, asked)
    if not row.state.status.ended:
        raise ConflictError(f"{run_id} is {row.state.status}; only a run that has ended can be rerun")
    failed, skip, params = read_rerun(asked.failed, asked.skip, asked.params)
    if not (asked.is_resolved or earlier.workflow.result_of):
        params = as_typed(params)
    takes_serving_version = earlier.source and earlier.source.app and not (asked.code or asked.same_code)
    if None in params.values() and not takes_serving_version:
        raise InputError("null unsets a trigger's value, and only in a rerun on the version that serves")
    resolver.check_mounts(asked.mounts)
    spec = _resolve(resolver, row, earlier, asked, params, user)
    no_cache = asked.no_cache or bool(asked.code and asked.code.package.no_cache)
    spec = replace(
        spec,
        no_cache=no_cache,
        same_code=asked.same_code,
        mounts={**spec.mounts, **asked.mounts},
        priority=earlier.priority,
    )
    with store.database.read() as connection:
        plan = reruns.plan(connection, run_id, spec, failed_only=failed, skip=skip)
        is_same = (plan.spec.code, plan.spec.source) == (earlier.code, earlier.source)
        fan_outs = [] if is_same else rerun_checks.unfinished(connection, run_id, plan)
    if fan_outs:
        rerun_checks.check(resolver.connect(), store, run_id, plan, fan_outs)
    with store.database.write() as connection:
        new_owner = owner(connection)
        with operations.rerunning(connection, row, user=user):
            # Reading the code takes time, in which another rerun or a deployment may have come.
            _check_seen(connection, runs.get(connection, run_id, lock=True), asked)
            reruns.reopen(connection, run_id, spec, failed_only=failed, skip=skip, owner=new_owner)
        commands.add(connection, run_id, Verb.RERUN, user=user, done=True, failed=failed)
        return runs.get(connection, run_id)


def _check_seen(connection: sa.Connection, row: runs.RunRow, asked: RerunRequest) -> None:
    if asked.seen is not None:
        code = rerun_code.describe(connection, row, runs.inputs_of(connection, row.id))
        now = seen.of_run(row.number, code)
        seen.check(asked.seen, now, "the run, or the code that it would take,")


def of_all_slots(schedule_id: str, asked: RerunRequest) -> SlotRerun:
    """What a rerun means for a schedule."""
    if asked.code:
        raise InputError(f"{schedule_id} is a schedule, which takes new code only by a deployment")
    if asked.skip or asked.params or asked.mounts:
        raise InputError("a schedule's slots are rerun with their own parameters and all of their actions")
    return SlotRerun(failed=asked.failed, same_code=asked.same_code, no_cache=asked.no_cache)


def check_mounts_stay(
    run_id: str, earlier: RunSpec, in_settings: Mapping[str, str], asked: Mapping[str, str]
) -> None:
    """A run that was tried out with a --mount must not be rerun, unasked, where the settings point."""
    for source, before in earlier.mounts.items():
        if source not in asked and (now := in_settings.get(source, before)) != before:
            raise InputError(
                Masker().text(f"{run_id} had {source} mounted on {before}, and the settings now say {now}; ")
                + "say with `rayflow rerun --mount` which one the rerun is to take"
            )


def _resolve(
    resolver: Resolver,
    row: runs.RunRow,
    earlier: RunSpec,
    asked: RerunRequest,
    params: Mapping[str, Any],
    user: str,
) -> RunSpec:
    """`queries.rerun_code` tells users beforehand what this chooses."""
    if asked.code:
        resolver.check_mounts(asked.code.package.mounts)
        submission, manifest = resolver.inspect(replace(asked.code, nominal_time=earlier.nominal_time), user)
        spec = resolver.resolve(submission, manifest, params)
        mounts = {**earlier.mounts, **spec.mounts}
        return replace(spec, data_time=earlier.data_time, workdir=earlier.workdir, mounts=mounts)
    if earlier.source and earlier.source.app and not asked.same_code:
        try:
            version = app_views.serving(resolver.store, earlier.source.app)
        except NotFoundError as error:
            raise NotFoundError(f"{error}. --same-code reruns the code that it ran before") from None
        return app_runs.for_rerun(resolver, version, earlier, params)
    with resolver.store.database.read() as connection:
        slot = None if asked.same_code else rerun_code.deployed_slot(connection, row)
        if slot and row.parent_id:
            definition = schedules.get(connection, row.parent_id).definition
            template = runs.spec_of(connection, row.parent_id)
    if slot and row.parent_id and definition:
        given = as_properties(params)
        return coordinator_runs.spec_of_slot(resolver, row.parent_id, definition, template, slot, given)
    if params and earlier.workflow.is_traced:
        raise InputError("a Python workflow takes new parameters only when its code is read again")
    spec = with_params(earlier, params if earlier.workflow.result_of else as_properties(params))
    return replace(spec, mounts={**spec.mounts, **resolver.settings.mounts})
