"""Runs one mapper, combiner or reducer: writes its standard input, and reads its output and errors."""

import fcntl
import os
import re
import selectors
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress

from rayflow.actions.clients import OWN_SCRIPTS
from rayflow.actions.context import ActionContext
from rayflow.actions.hadoop.conf_dirs import hadoop_variables
from rayflow.actions.hadoop.mounts import mount_properties
from rayflow.actions.hadoop.script_path import hadoop_commands
from rayflow.actions.launcher_config import set_variable
from rayflow.actions.processes import GuardedProcess
from rayflow.actions.programs import Finished, attempt_variables, check_stop, start_program
from rayflow.actions.staging import private_folder
from rayflow.actions.streaming.job import Program, StreamingJob, as_variables
from rayflow.model.errors import ActionError
from rayflow.model.units import format_duration

Counters = Counter[tuple[str, str]]
"""By group and name."""

Output = Generator[bytes, None, None]
"""Closing it ends the program."""

MOST_COUNTERS = 1000

_PIPE_BYTES = 2**20
_TRICKLE = 2**14
_LONGEST_STDERR_LINE = 2**16
_HELD_BACK = 2**11


class StderrReader:
    """A task's standard error. Lines that report a counter are counted, and the rest go to the log."""

    def __init__(self, ctx: ActionContext, job: StreamingJob, task: str) -> None:
        self.counters = Counters()
        self.last: deque[bytes] = deque(maxlen=10)
        self._log, self._label, self._unfinished = ctx.log, f"[{task}] ".encode(), b""
        self._secrets = ctx.secrets
        prefix = re.escape(job.configuration.get("stream.stderr.reporter.prefix", "reporter:").encode())
        self._report = re.compile(prefix + rb"(?:status:.*|counter:\s*([^,]*),([^,]*),([-+]?[0-9]{1,19})\s*)")

    def feed(self, chunk: bytes) -> None:
        """An empty chunk is the end."""
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        if len(self._unfinished) > (_LONGEST_STDERR_LINE if chunk else 0):
            line, self._unfinished = self._split_line(self._unfinished) if chunk else (self._unfinished, b"")
            lines.append(line)
        stderr = []
        for line in lines:
            if not (report := self._report.fullmatch(line)):
                stderr.append(line)
            elif report[3]:
                group, name = (text.decode(errors="replace") for text in report.group(1, 2))
                self.counters[group, name] += int(report[3])
        self.last += stderr
        self._log.write(b"".join(self._label + line + b"\n" for line in stderr))
        check_counters(self.counters)

    def _split_line(self, line: bytes) -> tuple[bytes, bytes]:
        """Splits an endless line, but not inside a secret, nor near the end, where one may have begun."""
        text = line.decode(errors="surrogateescape")
        at = len(text) - _HELD_BACK
        at = next((start for start, end in self._secrets.masker.spans(text) if 0 < start < at < end), at)
        return text[:at].encode(errors="surrogateescape"), text[at:].encode(errors="surrogateescape")


def check_counters(counters: Counters) -> None:
    if len(counters) > MOST_COUNTERS:
        raise ActionError("JA018", f"the job has more than {MOST_COUNTERS:,} counters, which is the limit")


def run_through(
    ctx: ActionContext,
    job: StreamingJob,
    program: Program,
    task_properties: Mapping[str, str],
    stderr: StderrReader,
    source: Iterable[bytes | memoryview],
) -> Output:
    """Yields what the program prints, as it prints it."""
    if not program.argv:
        yield from map(bytes, source)
        return
    stderr.last.clear()
    env = _environment(ctx, job, program, task_properties)
    with hadoop_commands(ctx, env, runs_jobs=False), _start(ctx, program, env) as process:
        yield from _pump(ctx, job, process, stderr, iter(source))
        status = process.wait()
    check_stop(ctx)
    if status and job.configuration.flag("stream.non.zero.exit.is.failure", True):
        errors = ctx.secrets.masker.data(b"\n".join(stderr.last)).decode(errors="replace")[-4000:]
        raise Finished(program.argv[0], status, b"", errors).failure("JA018")


def _environment(
    ctx: ActionContext, job: StreamingJob, program: Program, task_properties: Mapping[str, str]
) -> dict[str, str]:
    env = as_variables({**job.configuration, **task_properties}, job.longest_variable)
    env |= attempt_variables(ctx)
    env |= {"PATH": os.pathsep.join([*os.get_exec_path(), str(OWN_SCRIPTS)]), "PWD": str(ctx.scratch)}
    for pair in program.task_variables:
        set_variable(env, pair)
    for pair in program.variables:
        set_variable(env, pair, extends=False)
    if mounted := mount_properties(ctx):
        env |= hadoop_variables(ctx, env, mounted)
    (temporary := private_folder(ctx) / "tmp").mkdir(exist_ok=True)
    env["TMPDIR"] = str(temporary)
    return env


def _start(ctx: ActionContext, program: Program, env: Mapping[str, str]) -> GuardedProcess:
    name, *arguments = program.argv
    staged = ctx.scratch / name
    if not (found := str(staged) if staged.is_file() else shutil.which(name, path=env["PATH"])):
        hint = f"; add <file>{name}</file> to the action" if ctx.app.pinned(name) else ""
        place = f"in the action's files or on the PATH of {socket.gethostname()}"
        raise ActionError("JA018", f"there is no program {name!r} {place}{hint}")
    return start_program(ctx, name, [found, *arguments], env, subprocess.PIPE)


def _pump(
    ctx: ActionContext,
    job: StreamingJob,
    process: GuardedProcess,
    stderr: StderrReader,
    source: Iterator[bytes | memoryview],
) -> Iterator[bytes]:
    assert process.stdin and process.stdout and process.stderr
    unsent, active_at = memoryview(b""), time.monotonic()
    os.set_blocking(process.stdin.fileno(), False)
    if sys.platform == "linux":
        for stream in (process.stdin, process.stdout):
            with suppress(OSError):  # Larger pipes only save context switches.
                fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        for each in (process.stdout, process.stderr, process):
            selector.register(each, selectors.EVENT_READ)
        while selector.get_map():
            check_stop(ctx)
            if not (ready := selector.select(0.05)):
                if process.returncode is not None:
                    return  # A process beyond the guard's reach holds a pipe open.
                if 0 < job.timeout < time.monotonic() - active_at:
                    limit = f"{format_duration(job.timeout)} (mapreduce.task.timeout)"
                    raise ActionError("JA018", f"its program neither read nor printed anything for {limit}")
                continue
            for key, _ in ready:
                if key.fileobj is process:
                    selector.unregister(process)
                    process.wait()
                elif key.fileobj is process.stdin:
                    unsent = unsent or memoryview(next(filter(None, source), b""))
                    with suppress(BrokenPipeError):  # It may stop reading, as `head` does. Its status tells.
                        if unsent:
                            unsent = unsent[os.write(key.fd, unsent) :]
                            continue
                    selector.unregister(process.stdin)
                    process.stdin.close()
                else:
                    if not (chunk := os.read(key.fd, _PIPE_BYTES)):
                        selector.unregister(key.fileobj)
                    if key.fileobj is process.stderr:
                        stderr.feed(chunk)
                    else:
                        yield chunk
                        # A program that flushes each line would wake this loop for each.
                        if 0 < len(chunk) < _TRICKLE:
                            time.sleep(0.002)
            active_at = time.monotonic()
