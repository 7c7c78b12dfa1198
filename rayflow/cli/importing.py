"""`import-oozie`, which deploys an Oozie server's coordinators, suspended and with their slots."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rayflow.cli.deploying import past_lines
from rayflow.cli.options import CommonOptions, Defines, option, parameters
from rayflow.cli.output import printable
from rayflow.model.element import Element
from rayflow.model.errors import ConflictError, InputError, NotFoundError, RayflowError
from rayflow.model.secret_masking import Masker
from rayflow.model.slot import Past, SlotStatus
from rayflow.submission.requests import Deployment, RunRequest

if TYPE_CHECKING:
    from rayflow.client.oozie_server import OozieCoordinator
    from rayflow.client.protocol import Client

_ORIGIN = "imported.from"
"""The parameter that holds Oozie's id, so that no import replaces another app of the same name."""


def import_oozie(
    server: Annotated[str, typer.Argument(metavar="URL", help="Such as http://host:11000/oozie.")],
    common: CommonOptions,
    deploy: Annotated[bool, option(None, "Deploys them, suspended.", "--deploy")] = False,
    only: Annotated[list[str] | None, option("NAME", "Only this coordinator, by name or id.")] = None,
    name: Annotated[str | None, option("NAME", "For one coordinator.", "--name", default="its own")] = None,
    start: Annotated[str | None, option("TIME", "Leaves out the slots before it.")] = None,
    headers: Annotated[Path | None, option("FILE", "Lines of NAME: VALUE to send to Oozie.")] = None,
    defines: Defines = None,
) -> None:
    """Previews how an Oozie server's live coordinators would be taken over. It changes nothing in Oozie."""
    from rayflow.client.oozie_server import OozieServer

    given, reports = parameters(defines, None), list[dict[str, Any]]()
    with closing(OozieServer(server, _read_headers(headers))) as oozie, common.apps_client() as client:
        names = _app_names(oozie.coordinators(), only or [], name)
        uses = Counter(names.values())
        for job_id, app in names.items():
            report: dict[str, Any] = {"id": job_id, "name": app, "deployed": False, "error": None}
            masker = Masker(given)
            try:
                if uses[app] > 1:
                    raise ConflictError("several coordinators have this name; give --only ID --name NAME")
                _check_free(client, app, job_id)
                found = oozie.coordinator(job_id)
                masker = Masker(params := {**found.properties, **given, _ORIGIN: job_id})
                report |= _import(client, common, app, found, params, start, deploy=deploy)
            except RayflowError as error:
                report["error"] = masker.text(str(error))
            reports.append(report)
    lines = [printable(line) for report in reports for line in _lines(report)]
    if not reports:
        lines.append("Oozie has no live coordinators.")
    elif not deploy:
        lines.append("This was a preview. --deploy deploys them, suspended.")
    common.print(reports, *lines)
    raise typer.Exit(int(any(report["error"] for report in reports)))


def _import(
    client: "Client",
    common: CommonOptions,
    app: str,
    found: "OozieCoordinator",
    params: Mapping[str, str],
    start: str | None,
    *,
    deploy: bool,
) -> dict[str, Any]:
    from rayflow.oozie.apps import PATH_PROPERTIES
    from rayflow.oozie.xml_parser import parse_xml, read_xml
    from rayflow.submission.packaging import locate

    # A bundle hands its own path down, and the app would be taken for that bundle.
    params = {name: value for name, value in params.items() if name != PATH_PROPERTIES["bundle"]}
    timing = {"start": first} if (first := start or found.first_known) else {}
    deployment = Deployment(timing, past=Past.ADOPT, suspended=True, former=found.state)
    warnings = []
    with tempfile.TemporaryDirectory() as staging:
        (target := Path(staging, "job.properties")).touch()
        request = RunRequest(str(target), params, mounts=common.mounts)
        on_disk = read_xml(locate(request, common.settings.mounts, Path(staging, "compared")).path)
        if _shape(on_disk) != _shape(parse_xml(found.definition, "Oozie's definition")):
            warnings.append("its file has changed since Oozie read it, and rayflow takes the file")
        view = (client.deploy if deploy else client.preview_deploy)(request, app, deployment)
    if running := sum(status is SlotStatus.RUNNING for status in found.state.slots.values()):
        warnings.append(
            f"Oozie is still running {running:,} of its slots; import it again once they have ended"
        )
    warnings += view["warnings"]
    return {"deployed": deploy, "status": found.status, "past": view["past"], "warnings": warnings}


def _app_names(live: Mapping[str, str], only: list[str], name: str | None) -> dict[str, str]:
    for each in (each for each in only if each not in live and each not in live.values()):
        raise NotFoundError(f"Oozie has no live coordinator {each!r}")
    chosen = {job_id: own for job_id, own in live.items() if not only or job_id in only or own in only}
    if name is not None and len(chosen) != 1:
        raise InputError("--name is for one coordinator; choose it with --only ID")
    return {
        job_id: re.sub(r"[^A-Za-z0-9_.@-]+", "-", own) if name is None else name
        for job_id, own in chosen.items()
    }


def _check_free(client: "Client", app: str, job_id: str) -> None:
    with suppress(NotFoundError):
        if client.versions(app, limit=1) and client.kept_values(app)["params"].get(_ORIGIN) != job_id:
            raise ConflictError("another app has this name; give --only ID --name NAME")


def _read_headers(path: Path | None) -> dict[str, str]:
    """They come from a file, since every user of a host can read its command lines."""
    lines = path.read_text(errors="replace").splitlines() if path else []
    parts = [line.partition(":") for line in lines if line.strip()]
    if not all(colon for _, colon, _ in parts):
        raise InputError(f"each line of {path} must be NAME: VALUE")
    return {name.strip(): value.strip() for name, _, value in parts}


def _shape(element: Element) -> tuple[object, ...]:
    return element.tag, dict(element.attributes), element.text.strip(), [*map(_shape, element.children)]


def _lines(report: Mapping[str, Any]) -> Iterator[str]:
    heading = f"{report['name']} ({report['id']})"
    if report["error"]:
        yield f"{heading} cannot be imported: {report['error']}"
        return
    yield f"{heading} is {report['status']} in Oozie{', and deployed suspended here' * report['deployed']}"
    yield from past_lines(report["past"])
    yield from (f"  warning: {warning}" for warning in report["warnings"])
