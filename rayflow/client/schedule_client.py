"""What can be asked of a schedule beyond what any run takes, in this process or through a gateway."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from rayflow.queries.responses import ScheduleState, SlotView


class ScheduleClient(ABC):
    """Slots are named by `numbers`, such as `1,3-4`, or by `dates`, such as `A::B,C`."""

    @abstractmethod
    def resolve(self, name: str) -> str:
        """The id of a deployed app's schedule, or of the schedule whose id begins so."""

    @abstractmethod
    def listing(self, *, limit: int = 50, offset: int = 0) -> list[ScheduleState]: ...

    @abstractmethod
    def change(self, schedule_id: str, values: str) -> None: ...

    @abstractmethod
    def backfill(self, schedule_id: str, start: str, end: str, which: str, *, preview: bool) -> list[str]: ...

    @abstractmethod
    def rerun(
        self,
        schedule_id: str,
        *,
        numbers: str | None = None,
        dates: str | None = None,
        failed: bool = False,
        same_code: bool = False,
        refresh: bool = False,
        cleanup: bool = False,
        coordinators: Sequence[str] = (),
    ) -> list[SlotView]: ...

    @abstractmethod
    def kill_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None: ...

    @abstractmethod
    def ignore_slots(self, schedule_id: str, *, numbers: str | None, dates: str | None) -> None: ...

    @abstractmethod
    def path_ready(self, uris: Sequence[str]) -> None: ...
