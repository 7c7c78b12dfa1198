"""The whole of a streaming job, directed from the action's own task."""

from collections import defaultdict
from contextlib import suppress
from functools import partial

from rayflow.actions.context import ActionContext
from rayflow.actions.pool import Crew, Done, Parcel, Work
from rayflow.actions.programs import check_stop, shown
from rayflow.actions.staging import prepare, stage
from rayflow.actions.streaming import pipe
from rayflow.actions.streaming.job import Job, read_job
from rayflow.actions.streaming.splits import Split, find_splits
from rayflow.actions.streaming.tasks import TASK_COUNTERS, map_split, reduce_partition
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Succeeded

_JOB_COUNTERS = "org.apache.hadoop.mapreduce.JobCounter"
_INPUT_COUNTERS = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter"
_ALWAYS_COUNTED = """
    MAP_INPUT_RECORDS MAP_OUTPUT_RECORDS COMBINE_INPUT_RECORDS COMBINE_OUTPUT_RECORDS
    REDUCE_INPUT_GROUPS REDUCE_INPUT_RECORDS REDUCE_OUTPUT_RECORDS
"""
_MOST_ROUNDS = 10


def run(ctx: ActionContext) -> Succeeded:
    job, files = read_job(ctx), ctx.files
    stage(ctx)  # Each task does so too. Here, a missing file is found before it costs the old output.
    prepare(ctx)
    flag = f"{job.finished}/_SUCCESS"
    if ctx.recovering and files.exists(flag) and not files.exists(f"{job.output}/_SUCCESS"):
        files.delete(job.output)  # An object store moves a folder file by file, and that was cut short.
    if files.exists(job.output):
        remedy = "delete it in <prepare>, or name another"
        raise ActionError("JA018", f"the output folder {files.describe(job.output)} already exists; {remedy}")
    splits = find_splits(files, job.configuration)
    job.configuration["mapreduce.job.maps"] = str(len(splits))
    for role, program in {"mapper": job.mapper, "combiner": job.combiner, "reducer": job.reducer}.items():
        if program.argv:
            ctx.say(f"{role}: {shown(program.argv)}")
    ctx.say(f"{job.id}: maps {len(splits):,}, reduces {job.reducers:,}")

    files.delete(job.workspace)
    files.mkdir(job.finished)
    try:
        counters = _Director(ctx, job, splits).run()
        check_stop(ctx)
        files.write_bytes(flag, b"")
        files.move(job.finished, job.output)
    finally:
        with suppress(OSError):  # It is hidden, and the next attempt removes it.
            files.delete(job.workspace)

    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for (group, name), count in sorted(counters.items()):
        groups[group][name] = count
        ctx.say(f"{group.removeprefix('org.apache.hadoop.mapreduce.')}: {name}={count}")
    return Succeeded(external_id=job.id, counters=dict(groups))


class _Director:
    def __init__(self, ctx: ActionContext, job: Job, splits: list[Split]) -> None:
        self._ctx, self._job, self._splits, self._crew = ctx, job, splits, Crew(ctx)
        self._attempts = {
            kind: job.configuration.number(f"mapreduce.{kind}.maxattempts", 4, least=1)
            for kind in ("map", "reduce")
        }
        self._maps: dict[int, Done] = {}
        self._reduces: dict[int, Done] = {}

    def run(self) -> pipe.Counters:
        """A dead node takes its maps' output along. They run again, and so do the reduces that missed it."""
        for _ in range(_MOST_ROUNDS):
            self._map()
            if not (lost := self._reduce()):
                return self._counters()
            self._ctx.say(f"the output of {len(lost):,} of the maps was lost with a node; they run again")
            self._maps = {number: done for number, done in self._maps.items() if number not in lost}
        raise ActionError("JA018", f"the maps' output was lost {_MOST_ROUNDS} times")

    def _map(self) -> None:
        def attempt_of(number: int, attempt: int) -> Work:
            return partial(map_split, self._job, number, self._splits[number], attempt)

        # The largest go first, so that none of them is left to run alone at the end.
        due = sorted(range(len(self._splits)), key=lambda n: self._splits[n].start - self._splits[n].end)
        names = {f"map {n} of {self._splits[n].uri}": n for n in due if n not in self._maps}
        tasks = {name: partial(attempt_of, number) for name, number in names.items()}
        for name, done in self._crew.run(tasks, attempts=self._attempts["map"]).items():
            self._maps[names[name]] = done

    def _reduce(self) -> set[int]:
        """Returns the maps whose output is gone."""
        parcels: dict[int, list[tuple[int, Parcel]]] = defaultdict(list)
        for origin, done in sorted(self._maps.items()):
            for destination, parcel in zip(done.result.destinations, done.parcels, strict=True):
                parcels[destination].append((origin, parcel))

        def attempt_of(number: int, attempt: int) -> Work:
            return partial(reduce_partition, self._job, number, parcels[number], attempt)

        names = {f"reduce {n}": n for n in range(self._job.reducers) if n not in self._reduces}
        tasks = {name: partial(attempt_of, number) for name, number in names.items()}
        ended = self._crew.run(tasks, attempts=self._attempts["reduce"])
        self._reduces |= {names[name]: done for name, done in ended.items() if not done.result.lost_maps}
        return {number for done in ended.values() for number in done.result.lost_maps}

    def _counters(self) -> pipe.Counters:
        """Of each task, only the attempt that counted."""
        counters = pipe.Counters({(TASK_COUNTERS, name): 0 for name in _ALWAYS_COUNTED.split()})
        for done in (*self._maps.values(), *self._reduces.values()):
            counters.update(done.result.counters)
        counters[_INPUT_COUNTERS, "BYTES_READ"] = sum(split.end - split.start for split in self._splits)
        for prefix, tally in {
            "TOTAL_LAUNCHED": self._crew.launches,
            "NUM_FAILED": self._crew.failures,
        }.items():
            for kind in ("map", "reduce"):
                count = sum(count for name, count in tally.items() if name.startswith(kind))
                counters[_JOB_COUNTERS, f"{prefix}_{kind.upper()}S"] = count
        pipe.check_counters(counters)
        return counters
