"""Reads the live coordinators of an Oozie server. It only ever sends GET, so nothing changes there."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote

import httpx

from rayflow.model.errors import InputError, RayflowError
from rayflow.model.slot import SlotStatus
from rayflow.model.units import format_time
from rayflow.oozie.properties import parse_configuration
from rayflow.submission.requests import FormerState

_PAGE = 500
_MOST_SLOTS = 20_000
"""The newest slots that are taken. More would not fit into a request to a gateway."""
_LIVE = [
    *("PREP", "PREMATER", "RUNNING", "RUNNINGWITHERROR"),
    *(form.format(s) for s in ("SUSPENDED", "PAUSED") for form in ("{}", "PREP{}", "{}WITHERROR")),
]
_UNDER_WAY = ("SUBMITTED", "SUSPENDED")


@dataclass(frozen=True, slots=True)
class OozieCoordinator:
    status: str
    properties: dict[str, str]
    definition: bytes
    """The XML as it was submitted, which the file at its path may no longer be."""
    state: FormerState
    first_known: str | None
    """Set if the slots before this time were purged, or are too many."""


class OozieServer:
    def __init__(self, url: str, headers: Mapping[str, str] = {}) -> None:
        try:
            address = httpx.URL(url)
            if address.scheme not in ("http", "https") or not address.host:
                raise ValueError
            self._http = httpx.Client(base_url=address, headers=dict(headers), timeout=120)
        except (httpx.InvalidURL, ValueError):
            raise InputError("give Oozie's URL like http://host:11000/oozie, and headers in ASCII") from None
        self._name = str(address.copy_with(userinfo=b"", query=None))

    def close(self) -> None:
        self._http.close()

    def coordinators(self) -> dict[str, str]:
        """The names of those that have not ended, by id."""
        live = ";".join(f"status={status}" for status in _LIVE)
        try:
            pages = self._pages("v2/jobs", "coordinatorjobs", jobtype="coordinator", filter=live)
            return {
                job["coordJobId"]: job["coordJobName"] for page in pages for job in page["coordinatorjobs"]
            }
        except (KeyError, TypeError, ValueError):
            raise self._not_oozie() from None

    def coordinator(self, job_id: str) -> OozieCoordinator:
        path = f"v2/job/{quote(job_id, safe='')}"
        try:
            pages = list(self._pages(path, "actions", show="info"))
            job, actions = pages[-1], [action for page in pages for action in page["actions"]]
            slots = {_time(each["nominalTime"]): _status(each["status"]) for each in actions}
            end, pause, following = (
                job.get(name) and _time(job[name])
                for name in ("endTime", "pauseTime", "nextMaterializedTime")
            )
            is_whole = len(slots) <= _MOST_SLOTS and any(action["actionNumber"] == 1 for action in actions)
            slots = dict(sorted(slots.items())[-_MOST_SLOTS:])
            return OozieCoordinator(
                job["status"],
                parse_configuration(job["conf"].encode(), f"the properties of {job_id}"),
                self._get(path, show="definition").content,
                FormerState(slots, end, int(job["concurrency"]), pause),
                None if is_whole else min(slots, default=following),
            )
        except (KeyError, TypeError, ValueError, AttributeError):
            raise self._not_oozie() from None

    def _pages(self, path: str, key: str, **params: str) -> Iterator[dict[str, Any]]:
        offset = 1
        while True:
            yield (page := self._get(path, **params, offset=offset, len=_PAGE, timezone="GMT").json())
            offset += len(page[key])
            if not page[key] or offset > page["total"]:
                return

    def _get(self, path: str, **params: Any) -> httpx.Response:
        try:
            answer = self._http.get(path, params=params)
        except httpx.HTTPError as error:
            cause = "a header cannot be sent" if isinstance(error, httpx.LocalProtocolError) else error
            raise RayflowError(f"Oozie at {self._name} cannot be reached: {cause}") from None
        if answer.status_code == httpx.codes.OK:
            return answer
        cause = answer.headers.get("oozie-error-message", answer.reason_phrase)
        if answer.status_code == httpx.codes.UNAUTHORIZED:
            cause += "; put the headers that sign you in, such as the hadoop.auth cookie, in --headers FILE"
        raise RayflowError(f"Oozie at {self._name} answers {answer.status_code}: {cause}")

    def _not_oozie(self) -> RayflowError:
        return RayflowError(f"{self._name} does not answer as Oozie's API v2 does; its URL ends in /oozie")


def _time(text: str) -> str:
    return format_time(parsedate_to_datetime(text))


def _status(text: str) -> SlotStatus:
    return SlotStatus.RUNNING if text in _UNDER_WAY else SlotStatus(text)
