"""The three kinds of job. They share one series of ids, as in Oozie, and an id's last letter says which."""

from enum import StrEnum


class JobKind(StrEnum):
    WORKFLOW = "workflow"
    COORDINATOR = "coordinator"
    BUNDLE = "bundle"

    @property
    def suffix(self) -> str:
        """The end of this kind's ids: -W, -C or -B."""
        return f"-{self[0].upper()}"


_BY_SUFFIX = {kind.suffix: kind for kind in JobKind}


def kind_of(job_id: str | None) -> JobKind:
    """Anything that is not a schedule's id counts as a workflow's, so a lookup says "there is no run"."""
    return _BY_SUFFIX.get((job_id or "")[-2:], JobKind.WORKFLOW)


def is_schedule(job_id: str | None) -> bool:
    return kind_of(job_id) is not JobKind.WORKFLOW
