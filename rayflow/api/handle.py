"""A run, as a Python program holds it."""

import base64
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from rayflow.api import notebook
from rayflow.authoring.references import as_text
from rayflow.client.protocol import Client
from rayflow.model.approval import Reply
from rayflow.model.errors import InputError, RayflowError
from rayflow.model.status import RunStatus
from rayflow.queries.responses import ReportView
from rayflow.queries.subtask_filter import SubtaskFilter
from rayflow.submission.requests import RerunRequest

if TYPE_CHECKING:
    import pandas as pd

_ACTION_COLUMNS = ["name", "status", "attempts", "data", "error", "kind", "host", "started_at", "ended_at"]
_ACTION_COLUMNS += ["cached_from", "cached_items"]
_CAUSES_SHOWN = 5


class Run:
    """A run, as `rf.run`, `rf.submit` and `rf.get_run` give it. Its attributes are always up to date.

    Example:
        >>> run = rf.run(rf.step(lambda: print("hello")))
        >>> print(run.status, run.logs(), end="")
        SUCCEEDED hello
    """

    def __init__(self, client: Client, run_id: str) -> None:
        self._client = client
        self.id = run_id

    @property
    def status(self) -> RunStatus:
        """A text, such as "RUNNING" or "SUCCEEDED"."""
        return self._client.status(self.id)

    @property
    def name(self) -> str:
        """Its app's, or else its workflow's."""
        return self._client.describe(self.id)["name"]

    @property
    def params(self) -> dict[str, Any]:
        """Its parameters as JSON values, defaults included. Secrets are hidden."""
        return self._client.describe(self.id)["params"] or {}

    @property
    def warnings(self) -> list[str]:
        """The names of the checks that have failed with `warn=True`, in it and in its sub-workflows."""
        return [each["name"] for each in self._client.describe(self.id).get("warnings", ())]

    @property
    def earlier_rounds(self) -> list[dict[str, Any]]:
        """How it had ended before each rerun: the `round`, `status`, `error`, times and `failed_actions`."""
        return [dict(each) for each in self._client.describe(self.id).get("earlier_rounds", ())]

    @property
    def result(self) -> Any:
        """The workflow's return value or the processor's result. None until the run has ended."""
        from rayflow.api.results import result_of

        return result_of(self._client, self.id)

    @property
    def error(self) -> str | None:
        """Why it failed, if it did."""
        error: str | None = self._client.describe(self.id)["error"]
        return error

    @property
    def waiting_for(self) -> list[str]:
        """What holds it up now, such as a resource that no node has, or the time of a retry."""
        return list(self._client.describe(self.id)["waiting_for"])

    @property
    def rerun_code(self) -> str:
        """Says which code `rerun()` would take now, such as "version 3 of nightly"."""
        return self._client.rerun_code(self.id)

    def wait(self, timeout: float | None = None, *, check: bool = False) -> Self:
        """Waits for the end, or raises `TimeoutError`. With `check`, a failure raises `RunFailed`."""
        status = notebook.wait(self._client, self.id, timeout)
        if not status.ended:
            raise TimeoutError(f"{self.id} is still {status} after {timeout} s")
        if check and status != RunStatus.SUCCEEDED:
            raise RunFailed(self)
        return self

    def kill(self) -> Self:
        """Kills it, and waits a few seconds for its work to stop. `wait` waits longer."""
        self._client.kill(self.id)
        self._client.wait_until_not(self.id, *(each for each in RunStatus if not each.ended))
        return self

    def suspend(self) -> Self:
        """Nothing more starts. What is running finishes."""
        self._client.suspend(self.id)
        self._client.wait_until_not(self.id, RunStatus.PREP, RunStatus.RUNNING)
        return self

    def resume(self) -> Self:
        """Continues a suspended run, or takes over one whose owner has died."""
        self._client.resume(self.id)
        self._client.wait_until_not(self.id, RunStatus.SUSPENDED)
        return self

    def rerun(
        self, failed: bool = False, *, same_code: bool = False, no_cache: bool = False, wait: bool = True
    ) -> Self:
        """Runs it again under the same id, on the code as it is now.

        Args:
            failed: Keep all that succeeded, and run the rest.
            same_code: Take the code that it ran before.
            no_cache: Run steps even if they have a cached value.
            wait: Return only when it has ended.
        """
        self._client.rerun(self.id, RerunRequest(failed, same_code, no_cache=no_cache))
        return self.wait() if wait else self

    def approve(self, action: str | None = None, *, comment: str = "") -> Self:
        """Says yes to the approval that it waits for. `action` names one of several."""
        self._client.answer(self.id, Reply(True, action, comment))
        return self

    def reject(self, action: str | None = None, *, comment: str = "") -> Self:
        """Says no to it."""
        self._client.answer(self.id, Reply(False, action, comment))
        return self

    def reports(self, action: str | None = None) -> dict[str, Any]:
        """What its steps gave to `rf.report`, by name: a number, Markdown, a DataFrame of texts or a PNG.

        Where several steps have used a name, each has the key `"action/name"`.
        """
        views = [each for each in self._client.reports(self.id) if action in (None, each["action"])]
        uses = Counter(each["name"] for each in views)
        return {
            f"{v['action']}/{v['name']}" if uses[v["name"]] > 1 else v["name"]: _value_of(v) for v in views
        }

    def logs(self, action: str | None = None) -> str:
        """What one action has printed, or all of them."""
        return "".join(piece["text"] for piece in self._client.all_logs(self.id, action, {}))

    def actions(self) -> "pd.DataFrame":
        """The actions that were reached, in order of start. For a schedule, its slots."""
        import pandas as pd

        rows = self._client.describe(self.id)["actions"]
        frame = pd.DataFrame(rows, columns=None if rows and "kind" not in rows[0] else _ACTION_COLUMNS)
        times = frame.columns.intersection(["nominal_time", "started_at", "ended_at"])
        return frame.assign(
            **{name: pd.to_datetime(frame[name], utc=True, format="ISO8601") for name in times}
        )

    def subtasks(
        self,
        status: str | None = None,
        *,
        name: str | None = None,
        search: Any = None,
        labels: Mapping[str, Any] | None = None,
        action: str | None = None,
        id: int | None = None,
        cause: str | None = None,
        round: int | None = None,
        limit: int | None = None,
    ) -> "pd.DataFrame":
        """The record of each subtask, during the run or after it.

        Args:
            status, name, labels, action, id: Keep only the subtasks that have these.
            search: Keep only those with this text in their item, result or error.
            cause: Keep only those with this cause of failure, by the id that `rayflow status` shows.
            round: List them as they stood before a rerun. The run's first round is 0.
            limit: The most rows.
        """
        import pandas as pd
        import pyarrow as pa

        from rayflow.queries.subtasks import SCHEMA

        if not isinstance(labels, Mapping | None):
            raise InputError(f"labels takes a dict, like {{'region': 'eu'}}, not {labels!r:.60}")
        status, name, search = (None if each is None else str(each) for each in (status, name, search))
        labels = as_text(labels or {})
        wanted = SubtaskFilter(status, name, search, labels, action, id, limit, cause=cause, round=round)
        table = pa.concat_tables([SCHEMA.empty_table(), *self._client.subtasks(self.id, wanted)])
        frame: pd.DataFrame = table.to_pandas(maps_as_pydicts="lossy")
        return frame.assign(labels=pd.Series([each or {} for each in frame["labels"]], dtype=object))

    def stack(self, subtask: int, *, action: str | None = None) -> str:
        """Where a running subtask is in its code."""
        return self._client.stack(self.id, int(subtask), action)

    def stop_subtask(self, subtask: int, *, action: str | None = None) -> None:
        """Stops one subtask as a kill would, and no other. It is recorded as KILLED."""
        self._client.stop_subtask(self.id, int(subtask), action)

    def __repr__(self) -> str:
        return f"<Run {self.id} {self.status}>"

    def _repr_html_(self) -> str:
        return notebook.as_html(self._client.describe(self.id))


def _value_of(report: ReportView) -> Any:
    if table := report["table"]:
        import pandas as pd

        return pd.DataFrame(table["rows"], columns=table["columns"])
    if report["png"]:
        return base64.b64decode(report["png"])
    return report["number"] if report["kind"] == "number" else report["markdown"]


class RunFailed(RayflowError):
    """A run did not succeed. The message says which actions and subtasks failed, and why.

    Attributes:
        run: The `Run`.

    Example:
        >>> try:
        ...     rf.run(rf.step(lambda: 1 / 0))
        ... except rf.RunFailed as error:
        ...     print(error.run.status)
        FAILED
    """

    def __init__(self, run: Run) -> None:
        view: Any = run._client.describe(run.id)
        super().__init__(_failure_message(run, view))
        self.run = run
        failed = (each for each in view["actions"] if each.get("traceback") and not each["transition"])
        for action in islice(failed, _CAUSES_SHOWN):
            self.add_note(f"\nIn {action['name']}:\n{action['traceback']}")

    def __reduce__(self) -> tuple[Any, ...]:
        return RayflowError, self.args  # A `Run` belongs to its process.


def _failure_message(run: Run, view: Any) -> str:
    error = view["error"] or ""
    lines = [f"{view['name']} ({run.id}) ended {view['status']}" + (f": {error}" if error else "")]
    lines += (
        f"  {action['name']}: {action['error']}"
        for action in view["actions"]
        if action.get("error") and action["error"] not in error and action["status"] != "OK"
    )
    # A map names its failed items in its own error.
    if view["subtasks"]["failed"] and not any(action.get("kind") == "map" for action in view["actions"]):
        lines += (
            f"  {group['count']:,} of {group['action']}'s subtasks, "
            f"such as {group['example']['task']}: {group['cause']}"
            for group in run._client.failures(run.id)[:_CAUSES_SHOWN]
        )
    return "\n".join(lines)
