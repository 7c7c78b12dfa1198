"""The program of a Ray job: it makes one call to the service on the head, and reports in the job's output."""

import base64
import json
import os
import pickle
import signal
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rayflow.model.errors import ConflictError, InputError, RayflowError
from rayflow.model.run import RunSpec
from rayflow.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from rayflow.client.local import LocalClient
    from rayflow.schedules.lifecycle import ScheduleSpec

CALL_FILE = "call.pickle"
STORAGE_FOLDER = "storage"
MARK = "@rayflow "
"""Begins each line that is for the caller."""
_JOB_CONFIG = "RAY_JOB_CONFIG_JSON_ENV_VAR"
_MAX_TABLE = 32 * 2**20
_ONLOOKER_SECONDS = 600
"""A job that only reports ends by itself, since its caller may be gone."""


@dataclass(frozen=True, slots=True)
class Call:
    user: str
    method: str
    """Of `LocalClient`, or "start" or "origin"."""
    args: tuple[Any, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    follows: bool = False
    """Whether it goes on to report on the run that it answers with, or else its first argument names."""


def main() -> None:
    from rayflow.client.local import LocalClient

    # Or the runner would inherit this job's folder, and every worker would fetch it.
    os.environ[_JOB_CONFIG] = json.dumps({**json.loads(os.environ[_JOB_CONFIG]), "runtime_env": {}})
    call: Call = pickle.loads(Path(CALL_FILE).read_bytes())
    try:
        with closing(LocalClient(_settings_for(call)).acting_for(call.user)) as service:
            answer = _answer(service, call)
            if call.follows:
                sys.exit(_follow(service, answer if isinstance(answer, str) else call.args[0], answer))
            _say(answer=answer)
    except (RayflowError, OSError) as error:
        _say(error=str(error), kinds=[kind.__name__ for kind in type(error).__mro__])
        sys.exit(1)


def _settings_for(call: Call) -> Settings:
    """The mounts that a run came with beat the head's in a rerun too."""
    from rayflow.client.local import LocalClient

    settings = Settings.load()
    if call.method != "rerun":
        return settings
    with closing(LocalClient(settings)) as service:
        spec = service.spec(call.args[0])
    return settings.model_copy(update={"mounts": {**settings.mounts, **spec.mounts}})


def _answer(service: "LocalClient", call: Call) -> Any:
    for path in Path(STORAGE_FOLDER).rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                service.store.storage.upload(path.relative_to(STORAGE_FOLDER).as_posix(), file)
    if call.method == "start":
        return _start(service, *call.args)
    if call.method == "origin":
        from rayflow.submit.packaging import origin_of

        spec = service.spec(*call.args)
        return None if spec.workdir else origin_of(spec)  # The head reads its own runs' paths.
    answer = attrgetter(call.method)(service)(*call.args, **call.options)
    if isinstance(answer, bytes):
        if len(answer) > _MAX_TABLE:
            raise InputError("that value is too large to fetch through Ray's Jobs API; use rf.connect")
        return base64.b64encode(answer).decode()
    return _encoded(answer) if call.method == "subtasks" else answer


def _start(service: "LocalClient", pinned: "RunSpec | ScheduleSpec") -> str:
    if isinstance(pinned, RunSpec):
        return service.start(_arrived(pinned, service.settings))
    members = tuple(replace(m, template=_arrived(m.template, service.settings)) for m in pinned.members)
    template = _arrived(pinned.template, service.settings)
    return service.schedules.start(replace(pinned, template=template, members=members))


def _arrived(spec: RunSpec, settings: Settings) -> RunSpec:
    """The folder that it was started from is on another machine."""
    return replace(spec, workdir=None, mounts={**settings.mounts, **spec.mounts})


def _encoded(tables: "Iterable[pa.Table]") -> list[str]:
    import pyarrow as pa

    encoded, size = [], 0
    for table in tables:
        sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
            writer.write_table(table)
        if (size := size + sink.tell()) > _MAX_TABLE:
            raise InputError("too many subtasks to fetch through Ray's Jobs API; add --limit, or use --url")
        encoded.append(base64.b64encode(sink.getvalue()).decode())
    return encoded


def _follow(service: "LocalClient", run_id: str, answer: Any) -> int:
    """If the run needs this job, `ray job stop` kills the run, and the job ends as the run does."""
    is_needed, began, last = service.is_driving(run_id), time.monotonic(), None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _say(answer=answer, run=run_id, is_needed=is_needed)
    try:
        while is_needed or time.monotonic() - began < _ONLOOKER_SECONDS:
            status, view = service.status(run_id), service.describe(run_id)
            if view != last:
                _say(view=(last := view))
            if status.ended:
                service.drain()
                return int(is_needed and view["status"] != "SUCCEEDED")
            # Ever less often, because the caller can only read a job's output whole.
            service.wait(run_id, max(0.5, (time.monotonic() - began) / 50))
    except KeyboardInterrupt:
        with suppress(ConflictError):
            if is_needed:
                service.kill(run_id)
    return 0


def _say(**news: Any) -> None:
    print(f"\n{MARK}{json.dumps(news, default=str)}", flush=True)


if __name__ == "__main__":
    main()
