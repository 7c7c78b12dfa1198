"""Drives a whole streaming job, its maps and then its reduces, from the action's own task."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from rayflow.actions.command_lines import shown, warn_of_secrets
from rayflow.actions.context import ActionContext, PoolWork, SharedObject, TaskDone
from rayflow.actions.fs_settings import apply_umask, check_s3, umask_of
from rayflow.actions.pool import RetryingPool
from rayflow.actions.programs import check_stop
from rayflow.actions.staging import prepare, stage
from rayflow.actions.streaming import pipe
from rayflow.actions.streaming.job import StreamingJob, read_job
from rayflow.actions.streaming.splits import InputSplit, find_splits, input_patterns
from rayflow.actions.streaming.tasks import TASK_COUNTERS, last_attempt, map_split, reduce_partition
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Succeeded

_JOB_COUNTERS = "org.apache.hadoop.mapreduce.JobCounter"
_INPUT_COUNTERS = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter"
_ALWAYS_COUNTED = """
    MAP_INPUT_RECORDS MAP_OUTPUT_RECORDS COMBINE_INPUT_RECORDS COMBINE_OUTPUT_RECORDS
    REDUCE_INPUT_GROUPS REDUCE_INPUT_RECORDS REDUCE_OUTPUT_RECORDS
"""
_MOST_ROUNDS = 10

_Inputs = Sequence[InputSplit] | Mapping[int, list[tuple[int, SharedObject]]]
"""What each task reads, by its number."""


def run(ctx: ActionContext) -> Succeeded:
    job, files = read_job(ctx), ctx.files
    umask = umask_of(job.configuration)
    for path in (*input_patterns(job.configuration), job.output):
        check_s3(files, job.configuration, path)
    stage(ctx)  # Each task does so too. Here, a missing file is found before <prepare> deletes anything.
    prepare(ctx)
    is_marked = job.configuration.flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", True)
    flag = f"{job.finished if is_marked else job.workspace}/_SUCCESS"
    if ctx.recovering and files.exists(flag) and not files.exists(f"{job.output}/_SUCCESS"):
        files.delete(job.output)  # An object store moves a folder file by file, and that was cut short.
    if files.exists(job.output):
        remedy = "delete it in <prepare>, or name another"
        raise ActionError("JA018", f"the output folder {files.describe(job.output)} already exists; {remedy}")
    splits = find_splits(files, job.configuration)
    job.configuration["mapreduce.job.maps"] = str(len(splits))
    for role, program in {"mapper": job.mapper, "combiner": job.combiner, "reducer": job.reducer}.items():
        if program.argv:
            ctx.say(f"{role}: {shown(ctx, program.argv)}")
    words = [*job.mapper.argv, *job.combiner.argv, *job.reducer.argv]
    warn_of_secrets(ctx, words, "pass it in an <env> of <streaming>")
    ctx.say(f"{job.id}: maps {len(splits):,}, reduces {job.reducers:,}")

    files.delete(job.workspace)
    files.mkdir(job.finished)
    try:
        counters = _JobDriver(ctx, job, splits).run()
        check_stop(ctx)
        files.write_bytes(flag, b"")
        if umask is not None:
            made = [files.require(job.finished), *files.walk(job.finished)]
            folders, others = ([each.uri for each in made if each.is_dir == kind] for kind in (True, False))
            apply_umask(files, umask, made_files=others, made_folders=folders)
        files.move(job.finished, job.output)
    finally:
        with suppress(OSError):  # It is hidden, and the next attempt removes it.
            files.delete(job.workspace)

    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for (group, name), count in sorted(counters.items()):
        groups[group][name] = count
        ctx.say(f"{group.removeprefix('org.apache.hadoop.mapreduce.')}: {name}={count}")
    return Succeeded({"hadoopJobs": job.id}, external_id=job.id, counters=dict(groups))


class _JobDriver:
    def __init__(self, ctx: ActionContext, job: StreamingJob, splits: list[InputSplit]) -> None:
        self._ctx, self._job, self._splits, self._pool = ctx, job, splits, RetryingPool(ctx)
        self._attempts: dict[str, int] = {}
        self._failures_allowed: dict[str, int] = {}
        """How many more tasks of each kind may be given up."""
        for kind, count in {"map": len(splits), "reduce": job.reducers}.items():
            self._attempts[kind] = job.configuration.number(f"mapreduce.{kind}.maxattempts", 4, least=1)
            percent = job.configuration.number(f"mapreduce.{kind}.failures.maxpercent", 0, most=100)
            self._failures_allowed[kind] = count * percent // 100
        self._maps: dict[int, TaskDone] = {}
        self._reduces: dict[int, TaskDone] = {}

    def run(self) -> pipe.Counters:
        """Runs the maps and the reduces. If a node dies, the maps whose output it held run again."""
        for _ in range(_MOST_ROUNDS):
            self._map()
            if not (lost := self._reduce()):
                return self._counters()
            self._ctx.say(f"the output of {len(lost):,} of the maps was lost with a node; they run again")
            self._maps = {number: done for number, done in self._maps.items() if number not in lost}
        raise ActionError("JA018", f"the maps' output was lost {_MOST_ROUNDS} times")

    def _map(self) -> None:
        # The largest go first, so that none of them is left to run alone at the end.
        due = sorted(range(len(self._splits)), key=lambda n: self._splits[n].start - self._splits[n].end)
        names = {f"map {n} of {self._splits[n].uri}": n for n in due if n not in self._maps}
        self._maps |= self._run("map", names, map_split, self._splits)

    def _reduce(self) -> set[int]:
        """Returns the maps whose output is gone."""
        objects: dict[int, list[tuple[int, SharedObject]]] = defaultdict(list)
        for origin, done in sorted(self._maps.items()):
            for destination, shared in zip(done.result.destinations, done.objects, strict=True):
                objects[destination].append((origin, shared))
        names = {f"reduce {n}": n for n in range(self._job.reducers) if n not in self._reduces}
        ended = self._run("reduce", names, reduce_partition, objects)
        self._reduces |= {number: done for number, done in ended.items() if not done.result.lost_maps}
        return {number for done in ended.values() for number in done.result.lost_maps}

    def _run(
        self, kind: str, names: Mapping[str, int], task: Callable[..., Iterator[Any]], inputs: _Inputs
    ) -> dict[int, TaskDone]:
        """Returns each task's result by its number. A task that was given up has no output."""
        attempts = self._attempts[kind]

        def work(name: str, attempt: int) -> PoolWork:
            plain = partial(task, self._job, names[name], inputs[names[name]], attempt)
            is_last = self._failures_allowed[kind] and self._pool.failures[name] == attempts - 1
            return partial(last_attempt, plain) if is_last else plain

        ended = self._pool.run({name: partial(work, name) for name in names}, attempts=attempts)
        for name, done in ended.items():
            if (failure := done.result.failure) is None:
                continue
            if not self._failures_allowed[kind]:
                limit = f"mapreduce.{kind}.failures.maxpercent"
                raise ActionError("JA018", f"more {kind}s failed than {limit} allows; {name}: {failure}")
            self._failures_allowed[kind] -= 1
            self._pool.failures[name] += 1
            self._ctx.say(f"the job goes on without {name}: {failure}")
            ended[name] = TaskDone(done.result, ())
        return {names[name]: done for name, done in ended.items()}

    def _counters(self) -> pipe.Counters:
        """The job's counters. Only the last attempt of each task counts."""
        counters = pipe.Counters({(TASK_COUNTERS, name): 0 for name in _ALWAYS_COUNTED.split()})
        for done in (*self._maps.values(), *self._reduces.values()):
            counters.update(done.result.counters)
        counters[_INPUT_COUNTERS, "BYTES_READ"] = sum(split.end - split.start for split in self._splits)
        for prefix, counts in (("TOTAL_LAUNCHED", self._pool.launches), ("NUM_FAILED", self._pool.failures)):
            for kind in ("map", "reduce"):
                count = sum(count for name, count in counts.items() if name.startswith(kind))
                counters[_JOB_COUNTERS, f"{prefix}_{kind.upper()}S"] = count
        pipe.check_counters(counters)
        return counters
