"""One attempt of a map or of a reduce, on whichever worker the pool gives it."""

import bz2
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rayflow.actions.context import ActionContext, PoolWork, SharedObject, SharedObjectLostError
from rayflow.actions.pool import require_shared
from rayflow.actions.programs import check_stop
from rayflow.actions.staging import private_folder, stage
from rayflow.actions.streaming import lines, pipe, shuffle
from rayflow.actions.streaming.job import Program, StreamingJob
from rayflow.actions.streaming.splits import InputSplit, read_split
from rayflow.model.errors import ActionError

TASK_COUNTERS = "org.apache.hadoop.mapreduce.TaskCounter"
OUTPUT_COUNTERS = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter"

_OBJECT_BYTES = 2**25
_OUTPUT_BYTES = 2**22
_COMPRESSORS: dict[str, Callable[[], Any]] = {
    ".gz": partial(zlib.compressobj, wbits=31),
    ".deflate": zlib.compressobj,
    ".bz2": bz2.BZ2Compressor,
}

Runs = list[bytes]
"""What one shared object holds: sorted runs for one reducer."""


@dataclass(frozen=True, slots=True)
class TaskReport:
    counters: pipe.Counters
    destinations: list[int] = field(default_factory=list)
    """The reducer that each of a map's objects is for."""
    lost_maps: set[int] = field(default_factory=set)
    """The maps whose output a reduce could not get. It has then done nothing."""
    failure: str | None = None
    """Why the task was given up, in a job that may succeed without it."""


def last_attempt(work: PoolWork, ctx: ActionContext) -> Iterator[Any]:
    """Runs a task's last attempt, and reports a failure instead of raising it."""
    try:
        yield from work(ctx)
    except ActionError as error:
        check_stop(ctx)
        yield TaskReport(pipe.Counters(), failure=error.message)


def map_split(
    job: StreamingJob, number: int, split: InputSplit, attempt: int, ctx: ActionContext
) -> Iterator[Runs | TaskReport]:
    task = _Task(ctx, job, "map", number, attempt)
    where = {"file": split.uri, "start": split.start, "length": split.end - split.start}
    task.task_properties |= {f"mapreduce.map.input.{name}": str(value) for name, value in where.items()}
    report = TaskReport(task.counters)
    stage(ctx)
    source = task.counting("MAP_INPUT_RECORDS", read_split(ctx.files, job.configuration, split))
    with task.run(job.mapper, source) as printed:
        if job.reducers:
            for destination, runs in _grouped_runs(task.sorted_runs(printed)):
                report.destinations.append(destination)
                yield runs
        else:
            task.write_part(task.records(printed, job.mapper, "MAP_OUTPUT_RECORDS"))
    task.keep_side_files()
    yield report


def _grouped_runs(runs: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, Runs]]:
    """Groups small runs, since each object in Ray has a fixed cost."""
    held, size = defaultdict[int, Runs](list), 0
    for destination, run in runs:
        held[destination].append(run)
        if (size := size + len(run)) >= _OBJECT_BYTES:
            yield from held.items()
            held, size = defaultdict(list), 0
    yield from held.items()


def reduce_partition(
    job: StreamingJob,
    number: int,
    objects: Sequence[tuple[int, SharedObject]],
    attempt: int,
    ctx: ActionContext,
) -> Iterator[TaskReport]:
    """Each object comes with the number of the map that made it."""
    task = _Task(ctx, job, "reduce", number, attempt)
    runs, lost = _collect(objects, private_folder(ctx))
    if lost:
        yield TaskReport(pipe.Counters(), lost_maps=lost)
        return
    source = task.reducer_input(shuffle.merge(runs, job.fan_in, partial(check_stop, ctx)))
    # Hadoop keeps nothing of what a reducer prints when it has no input.
    if runs and job.reducer.argv:
        stage(ctx)
        with task.run(job.reducer, source) as printed:
            task.write_part(task.records(printed, job.reducer, "REDUCE_OUTPUT_RECORDS"))
    else:
        task.write_part(task.counting("REDUCE_OUTPUT_RECORDS", source))
    task.keep_side_files()
    yield TaskReport(task.counters)


def _collect(objects: Iterable[tuple[int, SharedObject]], folder: Path) -> tuple[list[Path], set[int]]:
    paths, lost = list[Path](), set[int]()
    for origin, shared in objects:
        try:
            for run in shared.get():
                paths.append(folder / f"run-{len(paths)}")
                paths[-1].write_bytes(run)
        except SharedObjectLostError:
            lost.add(origin)
    return paths, lost


class _Task:
    def __init__(self, ctx: ActionContext, job: StreamingJob, kind: str, number: int, attempt: int) -> None:
        self.ctx, self.job, self.number = ctx, job, number
        self._stderr = pipe.StderrReader(ctx, job, f"{kind} {number}")
        self.counters = self._stderr.counters
        name = f"{job.id.removeprefix('job_')}_{kind[0]}_{number:06}"
        self._attempt_id = f"attempt_{name}_{attempt}"
        self._side_folder = f"{job.workspace}/{self._attempt_id}.files"
        require_shared(ctx.files, job.finished, job.output)
        ctx.files.mkdir(self._side_folder)
        self.task_properties = {
            "mapreduce.task.output.dir": self._side_folder,
            "mapreduce.task.id": f"task_{name}",
            "mapreduce.task.attempt.id": self._attempt_id,
            "mapreduce.task.partition": str(number),
            "mapreduce.task.ismap": str(kind == "map").lower(),
        }

    def run(self, program: Program, source: Iterable[bytes | memoryview]) -> "closing[pipe.Output]":
        return closing(
            pipe.run_through(self.ctx, self.job, program, self.task_properties, self._stderr, source)
        )

    def counting(self, counter: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            self.counters[TASK_COUNTERS, counter] += block.count(b"\n")
            yield block

    def _parse(
        self, printed: Iterable[bytes], program: Program, joiner: bytes, size: int, counter: str
    ) -> Iterator[lines.Records]:
        for block in lines.whole_lines(printed, size):
            check_stop(self.ctx)
            records = lines.parse(block, program.keys, joiner)
            self.counters[TASK_COUNTERS, counter] += len(records.keys)
            yield records

    def records(self, printed: Iterable[bytes], program: Program, counter: str) -> Iterator[bytes]:
        """A program's lines as they stand in the job's output."""
        for records in self._parse(printed, program, self.job.output_joiner, _OUTPUT_BYTES, counter):
            yield bytes(lines.contents(records.lines))

    def sorted_runs(self, printed: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
        """Lines are given the form that their reducer reads, so that it only has to merge them."""
        job = self.job
        final = job.reduce_joiner if job.reducer.argv else job.output_joiner
        joiner = job.reduce_joiner if job.combiner.argv else final
        for spill in self._parse(printed, job.mapper, joiner, job.sort_bytes, "MAP_OUTPUT_RECORDS"):
            for records in self._combined(spill, final) if job.combiner.argv else [spill]:
                partitions = shuffle.sort(records, job.comparator, job.partitioner, job.reducers)
                for destination, rows in partitions.items():
                    yield destination, shuffle.pack(rows)

    def _combined(self, records: lines.Records, joiner: bytes) -> Iterator[lines.Records]:
        job = self.job
        self.counters[TASK_COUNTERS, "COMBINE_INPUT_RECORDS"] += len(records.keys)
        (rows,) = shuffle.sort(records, job.comparator).values()
        with self.run(job.combiner, [lines.contents(rows["lines"])]) as printed:
            yield from self._parse(printed, job.combiner, joiner, job.sort_bytes, "COMBINE_OUTPUT_RECORDS")

    def reducer_input(self, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
        last = None
        for rows in batches:
            keys = rows["key"]
            changes = pc.sum(pc.not_equal(keys[1:], keys[:-1]), min_count=0).as_py()
            self.counters[TASK_COUNTERS, "REDUCE_INPUT_GROUPS"] += changes + (keys[0].as_py() != last)
            last = keys[-1].as_py()
            yield from self.counting("REDUCE_INPUT_RECORDS", [bytes(lines.contents(rows["lines"]))])

    def keep_side_files(self) -> None:
        """What the program wrote to `mapreduce_task_output_dir` joins the output, in the same folders."""
        files = self.ctx.files
        for entry in list(files.walk(self._side_folder)):
            if not entry.is_dir:
                target = self.job.finished + entry.uri.removeprefix(self._side_folder)
                files.delete(target)
                files.move(entry.uri, target)

    def write_part(self, blocks: Iterable[bytes]) -> None:
        """Writes the task's output file, and moves it among the finished ones once it is whole."""
        job, files = self.job, self.ctx.files
        draft = f"{job.workspace}/{self._attempt_id}"
        part = f"{job.finished}/part-{self.number:05}{job.suffix}"
        with files.open(draft, "wb") as file:
            for block in _compressed(blocks, job.suffix) if job.suffix else blocks:
                file.write(block)
                self.counters[OUTPUT_COUNTERS, "BYTES_WRITTEN"] += len(block)
        files.delete(part)  # An attempt can be lost between this move and its report.
        files.move(draft, part)


def _compressed(blocks: Iterable[bytes], suffix: str) -> Iterator[bytes]:
    compressor = _COMPRESSORS[suffix]()
    yield from map(compressor.compress, blocks)
    yield compressor.flush()
