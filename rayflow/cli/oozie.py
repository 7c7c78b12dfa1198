"""`job`, `jobs`, `admin` and `version`, with the flags of Oozie's own command."""

import getpass
import os
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from rayflow.cli.oozie_text import OoziePrinter, dry_run
from rayflow.cli.options import CommonOptions, Defines, option, parameters
from rayflow.cli.output import print_json, printable
from rayflow.model.clock import zone
from rayflow.model.errors import InputError, RayflowError
from rayflow.model.ids import JobKind, kind_of

if TYPE_CHECKING:
    from rayflow.cli.oozie_client import OozieClient

SETTINGS = {"ignore_unknown_options": True, "help_option_names": ["-help", "--help"]}
"""Passes an unknown flag on to the command, since the parser's own error would name only its first letter."""

_ENDED = ("SUCCEEDED", "KILLED", "FAILED", "DONEWITHERROR", "TIMEDOUT", "SKIPPED", "IGNORED", "OK", "ERROR")
_HEADER = "header:"
_PROPERTIES = ("config", "defines")
_SCOPE = ("action", "date")
_DETAILS = {
    "run": _PROPERTIES,
    "submit": _PROPERTIES,
    "dryrun": _PROPERTIES,
    "info": ("filter", "offset", "length", "order"),
    "allruns": ("allruns", *_SCOPE),
    "poll": ("interval", "timeout"),
    "log": _SCOPE,
    "kill": _SCOPE,
    "ignore": _SCOPE,
    "change": ("value",),
    "update": (*_PROPERTIES, "diff"),
    "rerun workflow": (*_PROPERTIES, "failed"),
    "rerun coordinator": (*_PROPERTIES, *_SCOPE, "failed", "refresh", "nocleanup"),
    "rerun bundle": (*_PROPERTIES, "coordinator", "date", "failed", "refresh", "nocleanup"),
}
"""The fields of `DetailFlags` that each verb reads."""


class OozieCommand(TyperCommand):
    """Oozie's parser takes `--run` for `-run`, and scripts mix the two."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        doubled = {f"-{flag}" for each in self.params for flag in each.opts if flag.startswith("-")}
        return super().parse_args(ctx, [arg[1:] if arg.partition("=")[0] in doubled else arg for arg in args])


def _flag(name: str, metavar: str | None, text: str, panel: str | None = None) -> Any:
    return option(metavar, text, name, rich_help_panel=panel, default=False)


_verb = partial(_flag, panel="What to do")

Unknown = Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")]
Filter = Annotated[str | None, _flag("-filter", "FILTER", "Such as 'status=RUNNING;status=SUSPENDED'.")]
Offset = Annotated[int | None, _flag("-offset", "N", "The first to list, from 1.")]
Length = Annotated[int | None, _flag("-len", "N", "How many to list.")]


@dataclass(frozen=True)
class ServerFlags:
    oozie: Annotated[str | None, _flag("-oozie", "URL", "The gateway. OOZIE_URL by default.", "Where")] = None
    password: Annotated[str | None, _flag("-password", "TOKEN", "RAYFLOW_TOKEN by default.", "Where")] = None
    doas: Annotated[str | None, _flag("-doas", "USER", "Sets user.name.", "Where")] = None
    debug: Annotated[bool, _flag("-debug", None, "Names each request on standard error.", "Where")] = False
    # These change nothing, since the token says who is asking.
    auth: Annotated[str | None, typer.Option("-auth", hidden=True)] = None
    username: Annotated[str | None, typer.Option("-username", hidden=True)] = None

    def client(
        self, common: CommonOptions, unknown: list[str] | None, headers: dict[str, str] | None = None
    ) -> "closing[OozieClient]":
        from rayflow.cli.oozie_client import OozieClient

        if unknown:
            raise InputError(f"{unknown[0]} is not offered here; -help lists what is")
        settings = common.settings
        url = self.oozie or common.url or os.environ.get("OOZIE_URL") or settings.url
        if not url and not settings.url_file.exists():
            raise RayflowError(
                "this needs a gateway: start `rayflow serve`, or name one with -oozie or OOZIE_URL"
            )
        url = (url or settings.url_file.read_text()).strip().rstrip("/")
        # Oozie's URLs end in /oozie. In http://oozie that is the host's name, and must stay.
        url = url.removesuffix("/oozie") if url.count("/") > 2 else url
        settings = settings.model_copy(update={"url": url, "token": self.password or settings.token})
        return closing(OozieClient(settings, self.doas, headers or {}, self.debug))


@dataclass(frozen=True)
class FormatFlags:
    verbose: Annotated[bool, _flag("-verbose", None, "More columns, with tabs between them.")] = False
    timezone: Annotated[str | None, _flag("-timezone", "ZONE", "OOZIE_TIMEZONE or GMT by default.")] = None
    localtime: Annotated[bool, _flag("-localtime", None, "Times in this host's zone.")] = False

    def printer(self, common: CommonOptions) -> OoziePrinter:
        if self.localtime and self.timezone:
            raise InputError("give -timezone or -localtime, not both")
        if common.json and (self.localtime or self.timezone):
            raise InputError("--json gives times in GMT, so it goes with neither -timezone nor -localtime")
        name = self.timezone or os.environ.get("OOZIE_TIMEZONE") or "GMT"
        return OoziePrinter(None if self.localtime else zone(name), self.verbose)


@dataclass(frozen=True)
class VerbFlags:
    run: Annotated[bool, _verb("-run", None, "Submits a job and starts it.")] = False
    submit: Annotated[bool, _verb("-submit", None, "Submits a job. A workflow waits for -start.")] = False
    dryrun: Annotated[bool, _verb("-dryrun", None, "Only checks a job, or an -update.")] = False
    start: Annotated[str | None, _verb("-start", "ID", "Starts a job that was submitted.")] = None
    info: Annotated[str | None, _verb("-info", "ID", "Shows a job, or one action as ID@NAME or ID@3.")] = None
    poll: Annotated[str | None, _verb("-poll", "ID", "Waits for a job's end, whatever that is.")] = None
    log: Annotated[str | None, _verb("-log", "ID", "Prints what its actions wrote.")] = None
    definition: Annotated[str | None, _verb("-definition", "ID", "Prints its XML.")] = None
    configcontent: Annotated[str | None, _verb("-configcontent", "ID", "Prints its configuration.")] = None
    suspend: Annotated[str | None, _verb("-suspend", "ID", "Lets nothing more of it start.")] = None
    resume: Annotated[str | None, _verb("-resume", "ID", "Lets it go on.")] = None
    kill: Annotated[str | None, _verb("-kill", "ID", "Kills it, or its -action or -date.")] = None
    rerun: Annotated[str | None, _verb("-rerun", "ID", "Runs it again, or its -action or -date.")] = None
    ignore: Annotated[str | None, _verb("-ignore", "ID", "Has an -action's failure not count.")] = None
    change: Annotated[str | None, _verb("-change", "ID", "Gives a coordinator or a bundle a -value.")] = None
    update: Annotated[str | None, _verb("-update", "ID", "Reads a coordinator's definition again.")] = None

    def chosen(self) -> tuple[str, str]:
        """The one verb that was given, and its job's id."""
        given = {verb: job for verb, job in asdict(self).items() if job not in (None, False)}
        if "update" in given:
            given.pop("dryrun", None)
        if len(given) != 1:
            found = f", not {' and '.join(f'-{verb}' for verb in given)}" if given else ""
            raise InputError(f"give one of -run, -info ID, -kill ID and the others that -help lists{found}")
        verb, job = given.popitem()
        if job is not True and not job.strip():
            raise InputError(f"the id after -{verb} is empty")
        return verb, "" if job is True else job.strip()


@dataclass(frozen=True)
class DetailFlags:
    config: Annotated[Path | None, _flag("-config", "FILE", "The job's .properties or .xml.")] = None
    defines: Defines = None
    action: Annotated[str | None, _flag("-action", "1,3-4", "A coordinator's actions, by number.")] = None
    date: Annotated[str | None, _flag("-date", "A::B,C", "Its actions, by nominal time.")] = None
    coordinator: Annotated[str | None, _flag("-coordinator", "NAMES", "Of a bundle, for -rerun.")] = None
    failed: Annotated[bool, _flag("-failed", None, "A -rerun keeps the actions that succeeded.")] = False
    refresh: Annotated[bool, _flag("-refresh", None, "A -rerun looks for its inputs again.")] = False
    nocleanup: Annotated[bool, _flag("-nocleanup", None, "A -rerun does not delete its outputs.")] = False
    value: Annotated[str | None, _flag("-value", "CHANGES", "endtime=T;concurrency=N;pausetime=T")] = None
    diff: Annotated[str | None, _flag("-diff", "true|false", "Whether -update prints the changes.")] = None
    filter: Filter = None
    offset: Offset = None
    length: Length = None
    order: Annotated[str | None, _flag("-order", "asc|desc", "Of a coordinator's actions.")] = None
    allruns: Annotated[bool, _flag("-allruns", None, "With -info ID@3, each run of that action.")] = False
    interval: Annotated[float | None, _flag("-interval", "MINUTES", "Of -poll -verbose: 5.")] = None
    timeout: Annotated[float | None, _flag("-timeout", "MINUTES", "Of -poll: 30. 0 is none.")] = None

    def properties(self) -> dict[str, str]:
        return parameters([each for each in self.defines or () if not each.startswith(_HEADER)], self.config)

    def headers(self) -> dict[str, str]:
        """Oozie's command makes an HTTP header of each `-D header:NAME=VALUE`."""
        given = [each.removeprefix(_HEADER) for each in self.defines or () if each.startswith(_HEADER)]
        return parameters(given, None)

    def check(self, verb: str, what: str) -> None:
        """Refuses a flag that the verb would ignore. In Oozie, -kill -coordinator kills the whole bundle."""
        defines = [each for each in self.defines or () if not each.startswith(_HEADER)]
        for name, value in (asdict(self) | {"defines": defines or None}).items():
            if value is not None and value is not False and name not in _DETAILS.get(verb, ()):
                flag = {"defines": "D", "length": "len"}.get(name, name)
                raise InputError(f"-{flag} has no effect with {what}; leave it out")

    def scope(self) -> dict[str, str]:
        """The query for -action or -date. An empty one is sent, to be refused: it must not mean all."""
        if self.action is not None and self.date is not None:
            raise InputError("name the actions by -action or by -date, not both")
        given = {"action": self.action, "date": self.date}.items()
        return next(({"type": kind, "scope": scope} for kind, scope in given if scope is not None), {})


def job(
    verbs: VerbFlags,
    details: DetailFlags,
    style: FormatFlags,
    server: ServerFlags,
    common: CommonOptions,
    unknown: Unknown = None,
) -> None:
    """Submits, shows or controls one job, as `oozie job` does."""
    with server.client(common, unknown, details.headers()) as client:
        (verb, job_id), printer = verbs.chosen(), style.printer(common)
        if verb != "rerun":  # There it depends on the kind of job.
            details.check("allruns" if verb == "info" and details.allruns else verb, f"-{verb}")
        path = f"job/{job_id}"
        if verb in ("log", "definition"):
            pieces = client.text(path, show=verb, **details.scope())
            print_json({verb: "".join(pieces)}) if common.json else _write(pieces)
            return
        answer: Any
        lines: Iterable[str] = ()
        if verb in ("run", "submit", "dryrun"):
            answer, lines = _submit(client, verb, details)
        elif verb == "info" and details.allruns:
            lines = printer.runs(answer := client.call("GET", path, show="allruns", **details.scope()))
        elif verb == "info":
            page = {"offset": details.offset, "len": details.length, "order": details.order}
            lines = printer.info(answer := client.call("GET", path, filter=details.filter, **page))
        elif verb == "configcontent":
            if "@" in job_id:
                raise InputError(f"-configcontent is for a job, such as {job_id.partition('@')[0]}")
            lines = [(answer := client.call("GET", path, len=0))["conf"]]
        elif verb == "poll":
            answer = {"status": _poll(client, job_id, details, verbose=style.verbose and not common.json)}
        elif verb == "rerun":
            answer, lines = _rerun(client, job_id, details, printer)
        elif verb == "update":
            how = {"action": verb, "dryrun": verbs.dryrun, "diff": details.diff}
            answer = client.send("PUT", path, details.properties(), details.config, **how)
            lines = [answer["update"]["diff"]]
        else:
            if verb == "change" and not details.value:
                raise InputError("-change needs a -value, such as 'endtime=2026-01-31T00:00Z;concurrency=2'")
            answer = client.call("PUT", path, action=verb, value=details.value, **details.scope())
            lines = printer.slots(answer, with_status=verb == "ignore") if answer else ()
    _show(answer, lines, common)


def jobs(
    style: FormatFlags,
    server: ServerFlags,
    common: CommonOptions,
    jobtype: Annotated[str | None, _flag("-jobtype", "TYPE", "wf (default), coordinator or bundle.")] = None,
    filter: Filter = None,
    offset: Offset = None,
    length: Length = None,
    kill: Annotated[bool, _flag("-kill", None, "Kills those that -filter finds.")] = False,
    suspend: Annotated[bool, _flag("-suspend", None, "Suspends them.")] = False,
    resume: Annotated[bool, _flag("-resume", None, "Resumes them.")] = False,
    unknown: Unknown = None,
) -> None:
    """Lists jobs, newest first, as `oozie jobs` does."""
    asked = [verb for verb, on in {"kill": kill, "suspend": suspend, "resume": resume}.items() if on]
    if len(asked) > 1:
        raise InputError("give only one of -kill, -suspend and -resume")
    query = {"jobtype": jobtype, "filter": filter, "offset": offset, "len": length}
    printer = style.printer(common)
    with server.client(common, unknown) as client:
        answer = client.call("PUT" if asked else "GET", "jobs", action=asked[0] if asked else None, **query)
    _show(answer, printer.changed_jobs(answer, asked[0]) if asked else printer.jobs(answer), common)


def admin(
    server: ServerFlags,
    common: CommonOptions,
    status: Annotated[bool, _flag("-status", None, "Whether the gateway answers.")] = False,
    version: Annotated[bool, _flag("-version", None, "The gateway's version.")] = False,
    unknown: Unknown = None,
) -> None:
    """Shows the gateway's status or version, as `oozie admin` does."""
    with server.client(common, unknown) as client:
        if status == version:
            raise InputError("give one of -status and -version")
        answer = client.call("GET", "admin/status" if status else "admin/build-version")
    if status:
        _show(answer, [f"System mode: {answer['systemMode']}"], common)
    else:
        _show(answer, [f"Oozie server build version: {answer['buildVersion']}"], common)


def version(common: CommonOptions) -> None:
    """Prints this command's version, as `oozie version` does."""
    build = f"rayflow-{metadata.version('rayflow')}"
    _show({"buildVersion": build}, [f"Oozie client build version: {build}"], common)


def _submit(client: "OozieClient", verb: str, details: DetailFlags) -> tuple[Any, Iterable[str]]:
    if not (details.config or details.defines):
        raise InputError(f"-{verb} needs the job's properties, as in -config job.properties")
    properties = {"user.name": getpass.getuser(), **details.properties()}
    action = "start" if verb == "run" else verb
    answer = client.send("POST", "jobs", properties, details.config, action=action)
    return answer, dry_run(answer["id"]) if verb == "dryrun" else [f"job: {answer['id']}"]


def _rerun(
    client: "OozieClient", job_id: str, details: DetailFlags, printer: OoziePrinter
) -> tuple[Any, Iterable[str]]:
    if "@" in job_id:
        raise InputError(f"name the job, {job_id.partition('@')[0]}, and a coordinator's actions by -action")
    if not job_id.endswith(kind_of(job_id).suffix):  # It is shortened.
        found = client.call("GET", f"job/{job_id}", len=0)
        job_id = found.get("id") or found.get("coordJobId") or found["bundleJobId"]
    kind = kind_of(job_id)
    details.check(f"rerun {kind}", f"-rerun of {job_id}")
    path, scope = f"job/{job_id}", details.scope()
    how = {"refresh": details.refresh, "nocleanup": details.nocleanup, "failed": details.failed}
    if kind is JobKind.WORKFLOW:
        properties = details.properties() | ({"oozie.wf.rerun.failnodes": "true"} if details.failed else {})
        return client.send("PUT", path, properties, details.config, action="rerun"), ()
    if kind is JobKind.COORDINATOR:
        if not scope:
            raise InputError("name the coordinator's actions to rerun, as in -action 1,3-4 or -date A::B")
        answer = client.send("PUT", path, details.properties(), None, action="coord-rerun", **scope, **how)
        return answer, printer.slots(answer)
    if any(names is not None and not names.strip(", ") for names in (details.coordinator, details.date)):
        raise InputError("the list after -coordinator or -date is empty; leave the flag out to rerun all")
    scopes = {"coord-scope": details.coordinator, "date-scope": details.date}
    answer = client.send("PUT", path, details.properties(), None, action="bundle-rerun", **scopes, **how)
    who = f"Coordinators [{details.coordinator}]" if details.coordinator else "All coordinators"
    when = f"{'' if details.coordinator else 'the '}date ranges [{details.date or 'null'}]"
    return answer, [f"{who} of bundle {job_id} are scheduled to rerun on {when}."]


def _poll(client: "OozieClient", job_id: str, details: DetailFlags, *, verbose: bool) -> str:
    """Returns the job's last status. It asks every second, where Oozie's command sleeps for `-interval`."""
    interval = 5 if details.interval is None else details.interval
    timeout = 30 if details.timeout is None else details.timeout
    if not interval > 0:
        raise InputError("-interval is a number of minutes above 0")
    began = next_line = time.monotonic()
    while True:
        status = str(client.call("GET", f"job/{job_id}", show="status")["status"])
        waited = (now := time.monotonic()) - began
        is_over = status in _ENDED or 0 < timeout * 60 <= waited
        if verbose and (is_over or now >= next_line):
            print(status, flush=True)
            next_line = now + interval * 60
        if is_over:
            if status not in _ENDED:
                print(f"{job_id} is still {status} after {timeout:g} minutes", file=sys.stderr)
            return status
        time.sleep(min(0.05 + waited / 10, 1))


def _write(pieces: Iterable[str]) -> None:
    piece = "\n"
    for piece in pieces:
        sys.stdout.write(printable(piece, keeps_returns=True) if sys.stdout.isatty() else piece)
    sys.stdout.write("" if piece.endswith("\n") else "\n")


def _show(answer: Any, lines: Iterable[str], common: CommonOptions) -> None:
    print_json(answer) if common.json else _write(f"{line}\n" for line in lines)
