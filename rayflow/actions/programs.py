"""Running a program for an action: its log, its stop, its captured output and its failure."""

import os
import selectors
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import javaproperties

from rayflow.actions.command_lines import shown
from rayflow.actions.context import ActionContext
from rayflow.actions.processes import GuardedProcess
from rayflow.model.errors import ActionError
from rayflow.model.secret_detection import secrets_in_output

CAPTURE_LIMIT = 2**20

_TAIL_BYTES = 16_384
_TAIL_LINES = 10


@dataclass(frozen=True, slots=True)
class Finished:
    program: str
    status: int
    """Negative for a signal."""
    output: bytes
    """All of standard output, if it was captured."""
    errors: str
    """The end of standard error, masked."""

    def failure(self, code: str, cause: str | None = None) -> ActionError:
        """An error with the exit status, and `cause` or else the last lines of standard error."""
        if self.status < 0:
            how = f"was ended by signal {-self.status} ({signal.strsignal(-self.status)})"
        else:
            how = f"exited with status {self.status}"
        cause = cause or "\n".join(self.errors.strip().splitlines()[-_TAIL_LINES:])
        return ActionError(code, f"{self.program} {how}: {cause}" if cause else f"{self.program} {how}")


def run_program(
    ctx: ActionContext,
    argv: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    capture: bool = False,
    held_input: bytes | None = None,
    watch: Callable[[str], None] | None = None,
) -> Finished:
    """Runs a program in the scratch folder, with its output going to the log as it comes.

    `watch` is shown each line of output. `held_input` is written to its input, which then stays open.
    Raises ActionError if it cannot start, is stopped, or prints more than can be captured.
    """
    name = Path(argv[0]).name
    check_stop(ctx)
    ctx.say(f"$ {shown(ctx, argv)}")
    env = {"PWD": str(ctx.scratch), **attempt_variables(ctx), **(env or {})}
    stdin = subprocess.DEVNULL if held_input is None else subprocess.PIPE
    process = start_program(ctx, name, argv, env, stdin)

    output, errors, unfinished = bytearray(), b"", {True: b"", False: b""}
    with process:
        if held_input and process.stdin:
            with suppress(BrokenPipeError):  # It has ended already, and its status tells why.
                process.stdin.write(held_input)
                process.stdin.flush()
        for is_error, chunk in _chunks(ctx, process):
            if capture:  # Before it is written, so that the log never has what is about to be captured.
                text = (unfinished[is_error] + chunk).rpartition(b"\n")[0].decode(errors="replace")
                ctx.secrets.learn(secrets_in_output(text))
            ctx.log.write(chunk)
            if is_error:
                errors = (errors + chunk)[-2 * _TAIL_BYTES :]  # With room to mask it before the last cut.
            elif capture:
                output += chunk
                check_capture_size(len(output), name)
            if watch or capture:
                *lines, rest = (unfinished[is_error] + chunk).split(b"\n")
                unfinished[is_error] = rest[-_TAIL_BYTES:]
            if watch:
                for line in lines:
                    watch(line.decode(errors="replace"))
        status = process.wait()
    # A program that catches SIGTERM and exits with 0 has not done its work.
    check_stop(ctx)
    tail = ctx.secrets.masker.text(errors.decode(errors="replace"))[-_TAIL_BYTES:]
    return Finished(name, status, bytes(output), tail)


def start_program(
    ctx: ActionContext, name: str, argv: Sequence[str], env: Mapping[str, str], stdin: int
) -> GuardedProcess:
    """Starts a program in the scratch folder, with its output on pipes. `name` is what an error calls it."""
    cwd, grace, pipe = ctx.scratch, ctx.action.policy.grace, subprocess.PIPE
    try:
        return GuardedProcess(argv, cwd=cwd, env=env, stdin=stdin, stdout=pipe, stderr=pipe, grace=grace)
    except OSError as error:
        cause = error.strerror or str(error)
        if isinstance(error, FileNotFoundError) and Path(argv[0]).is_file():
            cause = "the interpreter on its #! line is not installed"
        raise ActionError("JA018", f"cannot run {name} on {socket.gethostname()}: {cause}") from None


def _chunks(ctx: ActionContext, process: GuardedProcess) -> Iterator[tuple[bool, bytes]]:
    """Output as it comes, with whether it is standard error's, until every process has ended."""
    assert process.stdout and process.stderr
    stopping = False
    with selectors.PollSelector() as selector:
        for source in (process.stdout, process.stderr, process):
            selector.register(source, selectors.EVENT_READ)
        while selector.get_map():
            if ctx.stop.is_set() and not stopping:
                stopping = True
                process.terminate()
            ready = selector.select(0.05)
            if not ready and process.returncode is not None:
                return  # A process beyond the guard's reach holds a pipe open.
            for key, _ in ready:
                if key.fileobj is process:
                    selector.unregister(process)
                    process.wait()
                elif chunk := os.read(key.fd, 65_536):
                    yield key.fileobj is process.stderr, chunk
                else:
                    selector.unregister(key.fileobj)


def attempt_variables(ctx: ActionContext) -> dict[str, str]:
    return {"RAYFLOW_KEY": ctx.key, "RAYFLOW_RUN_ID": ctx.run_id, "RAYFLOW_ACTION": ctx.action.name}


def check_stop(ctx: ActionContext) -> None:
    if ctx.stop.is_set():
        raise ActionError("KILLED", "the action was stopped")


def check_capture_size(size: int, program: str) -> None:
    if size > CAPTURE_LIMIT:
        raise ActionError(
            "JA018",
            f"{program} gave more than the 1 MiB ({CAPTURE_LIMIT:,} bytes) that <capture-output/> can hold; "
            "print other text to standard error, and pass large results in a file",
        )


def captured_data(ctx: ActionContext, output: bytes, program: str) -> dict[str, str]:
    """Captured output, read as Java properties."""
    try:
        data = javaproperties.loads(output.decode("utf-8-sig", errors="replace"))
    except javaproperties.InvalidUEscapeError as error:
        raise ActionError(
            "JA018",
            f"the output of {program} is not Java properties: {error}; print a backslash as two",
        ) from None
    # No error: programs log to standard output too, and this one has done its work by now.
    if spoilt := [name for name, value in data.items() if "\ufffd" in name + value]:
        names = ", ".join(ascii(ctx.secrets.masker.text(name)) for name in spoilt[:5])
        ctx.say(
            f"warning: the output of {program} is not UTF-8 at {names:.200}, and "
            "an expression that reads those will fail; print values as UTF-8 or with \\uXXXX escapes"
        )
    return data
