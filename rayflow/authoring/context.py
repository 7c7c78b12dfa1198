"""What a processor's hooks are told."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from rayflow.model.errors import InputError
from rayflow.model.fanout import ROOT_NAME

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class TaskResult(NamedTuple):
    """The final record of one subtask, as `ctx.task_results` has it.

    Example:
        >>> ctx = rf.JobContext(task_results=[rf.TaskResult(1, "number", True, "49", None)])
    """

    id: int
    name: str
    succeeded: bool
    result: str | None
    error: str | None
    node: str | None = None

    @property
    def value(self) -> Any:
        """What the subtask returned, with its type. `result` is the same as text."""
        return self.result


class TaskResults(Protocol):
    """Read from the ledger as it is iterated, in order of id, any number of times."""

    def __iter__(self) -> Iterator[TaskResult]: ...

    def __len__(self) -> int: ...

    def to_arrow(self) -> "pa.Table": ...

    def to_pandas(self) -> "pd.DataFrame": ...


class ListedResults(list[TaskResult]):
    """Results that no ledger holds: a standalone job's one, or those of a test."""

    def to_arrow(self) -> "pa.Table":
        import pyarrow as pa

        kinds = dict.fromkeys(TaskResult._fields, pa.string()) | {"id": pa.int64(), "succeeded": pa.bool_()}
        return pa.Table.from_pylist([each._asdict() for each in self], pa.schema(kinds))

    def to_pandas(self) -> "pd.DataFrame":
        frame: pd.DataFrame = self.to_arrow().to_pandas()
        return frame


class Shard(NamedTuple):
    """The task of one shard."""

    id: int
    parameter: str

    def __str__(self) -> str:
        return f"{self.id}={self.parameter}"


@dataclass(kw_only=True)
class Setting:
    """What the contexts of one batch share, so that making one costs three stores. Its methods take
    a subtask's index in the batch, and as they stand here they describe a job's root."""

    run_id: str = "local"
    job_name: str = "job"
    params: Mapping[str, Any] = field(default_factory=dict)
    attempt: int = 1
    schedule_time: datetime = field(default_factory=lambda: datetime.now(UTC))
    data_time: datetime = field(default_factory=lambda: datetime.now(UTC))
    shard_count: int | None = None
    upstream: Mapping[str, Any] = field(default_factory=dict)
    node: str = "local"
    key: str = "local"
    task_name: str = ROOT_NAME
    task_attempt: int = 1
    task_id: int = 0
    is_root: bool = True
    task_results: TaskResults | None = None
    killed: bool = False

    def id_of(self, index: int) -> int:
        return self.task_id

    def key_of(self, index: int) -> str:
        return self.key

    def is_killed(self, index: int) -> bool:
        return self.killed


class JobContext:
    """What a processor's hook is told of its run and its task. A test can build one.

    Args:
        task: The subtask's item. None makes the root's context.
        attributes: Any of the others, such as `params` or `shard_id`.

    Example:
        >>> rf.JobContext(task=7, params={"rows": "10"}).task
        7
    """

    __slots__ = ("_index", "_setting", "_workflows_called", "task")
    _workflows_called: int

    def __init__(self, task: Any = None, **attributes: Any) -> None:
        if "shard_id" in attributes:
            task = Shard(attributes.pop("shard_id"), attributes.pop("shard_parameter", ""))
        if "task_results" in attributes:
            attributes["task_results"] = ListedResults(attributes["task_results"])
        self.task: Any = task
        """What was passed to `map`. None for the root."""
        self._setting = Setting(**{"is_root": task is None, **attributes})
        self._index = 0

    @property
    def run_id(self) -> str:
        """The id of the run."""
        return self._setting.run_id

    @property
    def job_name(self) -> str:
        """The name of the action."""
        return self._setting.job_name

    @property
    def params(self) -> Mapping[str, Any]:
        """The job's parameters: text, or JSON values if they were given from Python."""
        return self._setting.params

    @property
    def task_name(self) -> str:
        """The name that was given to `map`, or `root`."""
        return self._setting.task_name

    @property
    def task_id(self) -> int:
        """The subtask's id in the ledger. The root's is 0."""
        return self._setting.id_of(self._index)

    @property
    def key(self) -> str:
        """The same on every attempt of this task, and on no other task: use it to make writes idempotent."""
        return self._setting.key_of(self._index)

    @property
    def attempt(self) -> int:
        """The job's attempt, from 1."""
        return self._setting.attempt

    @property
    def task_attempt(self) -> int:
        """This task's attempt, from 1."""
        return self._setting.task_attempt

    @property
    def schedule_time(self) -> datetime:
        """The run's nominal time."""
        return self._setting.schedule_time

    @property
    def data_time(self) -> datetime:
        """The schedule time, moved by the schedule's data offset."""
        return self._setting.data_time

    @property
    def shard_id(self) -> int | None:
        """In the mode `sharding`, this shard's number."""
        return self.task.id if isinstance(self.task, Shard) else None

    @property
    def shard_parameter(self) -> str | None:
        """In the mode `sharding`, this shard's value."""
        return self.task.parameter if isinstance(self.task, Shard) else None

    @property
    def shard_count(self) -> int | None:
        """In the mode `sharding`, the number of shards."""
        return self._setting.shard_count

    @property
    def upstream(self) -> Mapping[str, Any]:
        """The result of each action that leads straight to this one, by name."""
        return self._setting.upstream

    @property
    def node(self) -> str:
        """The id of the Ray node that this runs on."""
        return self._setting.node

    @property
    def killed(self) -> bool:
        """Whether this task should stop: after a kill or a timeout."""
        return self._setting.is_killed(self._index)

    @property
    def task_results(self) -> TaskResults:
        """Every subtask's final record, at every depth."""
        if self._setting.task_results is None:
            raise InputError("ctx.task_results is ready in reduce and post_process, not before")
        return self._setting.task_results

    def __repr__(self) -> str:
        return f"JobContext({self.job_name}, {self.task_name} {self.task_id}, task={self.task!r:.80})"


def context_in(setting: Setting) -> JobContext:
    """The context of a hook that is called for the job as a whole."""
    ctx = JobContext.__new__(JobContext)
    ctx.task, ctx._setting, ctx._index = None, setting, 0
    return ctx
