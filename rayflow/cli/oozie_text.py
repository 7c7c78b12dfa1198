"""What the `oozie` command prints. Scripts cut these lines up, so the labels and widths are Oozie's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from email.utils import parsedate_to_datetime
from typing import Any

from rayflow.cli.output import printable
from rayflow.model.clock import in_zone

Json = Mapping[str, Any]

RULER = "-" * 132


def _columns(text: str) -> list[tuple[str, str, int]]:
    """From `Title=key:width, ...`. A column without a width ends in a tab."""
    pairs = (each.strip().split("=") for each in text.split(","))
    return [(title, rest.partition(":")[0], int(rest.partition(":")[2] or 0)) for title, rest in pairs]


_WORKFLOW = """Workflow Name=appName, App Path=appPath, Status=status, Run=run, User=user, Group=group,
    Created=createdTime, Started=startTime, Last Modified=lastModTime, Ended=endTime,
    CoordAction ID=parentId"""
_COORDINATOR = """Job Name=coordJobName, App Path=coordJobPath, Status=status, Start Time=startTime,
    End Time=endTime, Pause Time=pauseTime, Concurrency=concurrency"""
_BUNDLE = "Job Name=bundleJobName, App Path=bundleJobPath, Status=status"
_ERRORS = """Console URL=consoleUrl, Error Code=errorCode, Error Message=errorMessage, External ID=externalId,
    External Status=externalStatus"""
_ACTION = f"""{_ERRORS}, Name=name, Retries=userRetryCount, Tracker URI=trackerUri, Type=type,
    Started=startTime, Status=status, Ended=endTime"""
_SLOT = f"""Action Number=actionNumber, {_ERRORS}, Job ID=coordJobId, Tracker URI=trackerUri,
    Created=createdTime, Nominal Time=nominalTime, Status=status, Last Modified=lastModifiedTime"""

# Each table plain, and with -verbose.
_ACTIONS = (
    "ID=id:78, Status=status:10, Ext ID=externalId:23, Ext Status=externalStatus:11, Err Code=errorCode:10",
    f"ID=id, {_ACTION}",
)
_SLOTS = (
    """ID=id:43, Status=status:10, Ext ID=externalId:37, Err Code=errorCode:10, Created=createdTime:21,
    Nominal Time=nominalTime:21""",
    f"ID=id, {_SLOT}, Missing Dependencies=missingDependencies",
)
_TIMING = (
    "Freq=frequency:5, Unit=timeUnit:13, Started=startTime:24, Next Materialized=nextMaterializedTime:24"
)
_MEMBERS = f"Job ID=coordJobId:41, Status=status:15, {_TIMING}"
_RUNS = "Job ID=id:41, Status=status:10, Started=startTime:24, Ended=endTime:24"
_LISTS = {
    "workflows": (
        """Job ID=id:41, App Name=appName:13, Status=status:10, User=user:10, Group=group:10,
        Started=startTime:24, Ended=endTime:24""",
        """Job ID=id, App Name=appName, App Path=appPath, Console URL=consoleUrl, User=user, Group=group,
        Run=run, Created=createdTime, Started=startTime, Status=status, Last Modified=lastModTime,
        Ended=endTime""",
    ),
    "coordinatorjobs": (
        f"Job ID=coordJobId:41, App Name=coordJobName:15, Status=status:10, {_TIMING}",
        """Job ID=coordJobId, App Name=coordJobName, App Path=coordJobPath, Console URL=consoleUrl, User=user,
        Group=group, Concurrency=concurrency, Frequency=frequency, Time Unit=timeUnit, Time Zone=timeZone,
        Time Out=timeOut, Started=startTime, Next Materialize=nextMaterializedTime, Status=status,
        Last Action=lastAction, Ended=endTime""",
    ),
    "bundlejobs": (
        """Job ID=bundleJobId:41, Bundle Name=bundleJobName:15, Status=status:10, Kickoff=kickoffTime:20,
        Created=createdTime:20, User=user:13, Group=group:13""",
        """Job ID=bundleJobId, Bundle Name=bundleJobName, Bundle Path=bundleJobPath, User=user, Group=group,
        Status=status, Kickoff=kickoffTime, Pause=pauseTime, Created=createdTime, Console URL=consoleUrl""",
    ),
}


@dataclass(frozen=True, slots=True)
class OoziePrinter:
    zone: tzinfo | None
    """None is this host's."""
    verbose: bool = False

    def info(self, job: Json) -> Iterator[str]:
        if "bundleJobId" in job:
            yield from (f"Job ID : {job['bundleJobId']}", RULER, *self._block(job, _BUNDLE, 9))
            yield from (*self._block(job, "Kickoff time=kickoffTime", 15), RULER)
            yield from self._table(job["bundleCoordJobs"], _MEMBERS)
        elif "coordJobName" in job:
            head = OoziePrinter(self.zone)._block(job, _COORDINATOR, 12)  # Never with seconds.
            yield from (f"Job ID : {job['coordJobId']}", RULER, *head, RULER)
            title, ruler, *rows = self._table(job["actions"], _SLOTS[self.verbose])
            yield from (title, *([ruler] if self.verbose else []), *rows)
        elif "actionNumber" in job:
            fields = f"{_SLOT}, First Missing Dependency =missingDependencies"
            yield from (f"ID : {job['id']}", RULER, *self._block(job, fields, 21), RULER)
        elif "appName" in job:
            yield from (f"Job ID : {job['id']}", RULER, *self._block(job, _WORKFLOW, 14))
            yield from ("", "Actions", RULER) if job["actions"] else (RULER,)
            yield from self._table(job["actions"], _ACTIONS[self.verbose]) if job["actions"] else ()
            yield ""
        else:
            more = ", External Stats=stats, External ChildIDs=externalChildIDs" * self.verbose
            yield from (f"ID : {self._text(job, 'id')}", RULER, *self._block(job, _ACTION + more, 18), RULER)

    def jobs(self, answer: Json) -> Iterator[str]:
        key = next(key for key in _LISTS if key in answer)
        if answer[key]:
            yield from self._table(answer[key], _LISTS[key][self.verbose])
        else:
            yield "No Jobs match your criteria!"

    def changed_jobs(self, answer: Json, verb: str) -> Iterator[str]:
        if answer["total"]:
            yield from (f"the following jobs have been {verb.removesuffix('e')}ed", *self.jobs(answer))
        else:
            yield "bulk modify command did not modify any jobs"

    def runs(self, answer: Json) -> Iterator[str]:
        yield from self._table(answer["workflows"], _RUNS) if answer["workflows"] else ()

    def slots(self, answer: Json, *, with_status: bool = False) -> Iterator[str]:
        if answer["actions"]:
            columns = "Action ID=id, Nominal Time=nominalTime" + ", Status=status" * with_status
            title, *rest = self._table(answer["actions"], columns)
            yield from (title, RULER, *rest[1::2])
        else:
            yield "No Actions match your criteria!"

    def _block(self, item: Json, fields: str, width: int) -> Iterator[str]:
        return (f"{label:{width}}: {self._text(item, key)}" for label, key, _ in _columns(fields))

    def _table(self, items: Sequence[Json], layout: str) -> Iterator[str]:
        columns = _columns(layout)
        titles = [title for title, _, _ in columns]
        for cells in (titles, *([self._text(item, key) for _, key, _ in columns] for item in items)):
            # A space after a cell that is too long, which Oozie runs into the next.
            padded = (f"{cell} ".ljust(width) for cell, (_, _, width) in zip(cells, columns, strict=True))
            yield from ("".join(padded) if columns[0][2] else "\t".join(cells), RULER)

    def _text(self, item: Json, key: str) -> str:
        if (value := item[key]) in (None, ""):
            return "-"
        if key.endswith("Time") or key == "lastAction":
            time = in_zone(parsedate_to_datetime(value), self.zone)
            name = time.strftime("%Z")
            clock = time.strftime("%Y-%m-%d %H:%M:%S" if self.verbose else "%Y-%m-%d %H:%M")
            return f"{clock} {name if name.isalpha() else time.isoformat()[-6:]}"
        text = str(value).partition("#")[0] if key == "missingDependencies" else str(value)
        # One line and no tab, so that no name or message can pass for a field of its own.
        return printable(" ".join(text.split()))


def dry_run(answer: str) -> Iterator[str]:
    if answer == "OK":
        yield answer
    elif "***actions for instance***" not in answer:
        yield from ("***Bundle job after parsing: ***", answer)
    else:
        definition, *slots = answer.split("action for new instance")
        yield from (
            "***coordJob after parsing: ***",
            definition,
            f"***total coord actions is {len(slots)} ***",
        )
        for number, slot in enumerate(slots, 1):
            yield from (RULER, f"coordAction instance: {number}:", slot)
