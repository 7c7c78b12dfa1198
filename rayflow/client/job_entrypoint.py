"""The program of a Ray job: it makes one call on the head's `LocalClient`, and prints the answer."""

import base64
import json
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rayflow.model.errors import ConflictError, InputError, RayflowError
from rayflow.settings import Settings
from rayflow.store import snapshots

if TYPE_CHECKING:
    import pyarrow as pa

    from rayflow.client.local import LocalClient

CALL_FILE = "call.pickle"
UPLOADS_FOLDER = "uploads"
MARK = "@rayflow "
"""Begins each line that is for the caller."""
_JOB_CONFIG = "RAY_JOB_CONFIG_JSON_ENV_VAR"
_MAX_ANSWER_BYTES = 32 * 2**20
_REPORT_SECONDS = 600
"""A job that only reports on a run ends after this long, since its caller may be gone."""


@dataclass(frozen=True, slots=True)
class HeadCall:
    user: str
    function: Callable[["LocalClient"], Any]
    """Returns a JSON value."""
    follows: bool = False
    """Whether the job then stays to report on a run: `job_id`, or else the id that the function returns."""
    job_id: str | None = None


def main() -> None:
    from rayflow.client.local import LocalClient  # The caller imports this module too, and needs no SQL.

    # Clears the runtime environment. The runner would inherit this job's folder, and every worker fetch it.
    os.environ[_JOB_CONFIG] = json.dumps({**json.loads(os.environ[_JOB_CONFIG]), "runtime_env": {}})
    call: HeadCall = pickle.loads(Path(CALL_FILE).read_bytes())
    try:
        with closing(LocalClient(Settings.load()).acting_for(call.user)) as client:
            for path in Path(UPLOADS_FOLDER).glob("*"):
                with path.open("rb") as file:
                    snapshots.save_packed(client.store.storage, file)
            answer = call.function(client)
            if call.follows:
                sys.exit(_follow(client, call.job_id or answer, answer))
            _send(answer=answer)
    except (RayflowError, OSError) as error:
        _send(error=str(error), kinds=[kind.__name__ for kind in type(error).__mro__])
        sys.exit(1)


def encode_value(data: bytes) -> str:
    if len(data) > _MAX_ANSWER_BYTES:
        raise InputError("that value is too large to fetch through Ray's Jobs API; use rf.connect")
    return base64.b64encode(data).decode()


def encode_tables(tables: "Iterable[pa.Table]") -> list[str]:
    import pyarrow as pa

    encoded, size = [], 0
    for table in tables:
        sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
            writer.write_table(table)
        if (size := size + sink.tell()) > _MAX_ANSWER_BYTES:
            raise InputError("too many subtasks to fetch through Ray's Jobs API; add --limit, or use --url")
        encoded.append(base64.b64encode(sink.getvalue()).decode())
    return encoded


def _follow(client: "LocalClient", run_id: str, answer: Any) -> int:
    """If the run needs this job, `ray job stop` kills the run, and the job ends as the run does."""
    is_needed, began, last = client.is_driving(run_id), time.monotonic(), None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _send(answer=answer, run=run_id, is_needed=is_needed)
    try:
        while is_needed or time.monotonic() - began < _REPORT_SECONDS:
            status, view = client.status(run_id), client.describe(run_id)
            if view != last:
                _send(view=(last := view))
            if status.ended:
                client.drain()
                return int(is_needed and view["status"] != "SUCCEEDED")
            # Ever less often, because the caller can only read a job's output whole.
            client.wait(run_id, max(0.5, (time.monotonic() - began) / 50))
    except KeyboardInterrupt:
        with suppress(ConflictError):
            if is_needed:
                client.kill(run_id)
    return 0


def _send(**fields: Any) -> None:
    print(f"\n{MARK}{json.dumps(fields, default=str)}", flush=True)


if __name__ == "__main__":
    main()
