"""A client for the gateway's Oozie API, which uploads an app that the gateway cannot read."""

import logging
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rayflow.client.http_transport import HttpTransport
from rayflow.files.code_files import folder_contents
from rayflow.files.filesystem import Files
from rayflow.model.errors import InputError
from rayflow.oozie import apps
from rayflow.queries.oozie.xml_documents import NOT_XML, configuration
from rayflow.settings import Settings

_NO_APP = "E0504"
_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
_log = logging.getLogger(__name__)


class OozieClient:
    def __init__(self, settings: Settings, do_as: str | None, headers: dict[str, str], debug: bool) -> None:
        """With `debug`, each request is named on standard error."""
        self._settings, self._http, self._do_as = settings, HttpTransport(settings), do_as
        self._headers, self._debug = headers, debug
        for name, value in self._headers.items():
            if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
                raise InputError(f"header:{name} cannot be sent: a header is one line of ASCII")

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, **params: Any) -> Any:
        return self._http.call(method, self._url(method, path), params=params, headers=self._headers)

    def text(self, path: str, **params: Any) -> Iterator[str]:
        with self._http.stream("GET", self._url("GET", path), params, headers=self._headers) as response:
            yield from response.iter_text()

    def send(
        self, method: str, path: str, properties: Mapping[str, str], config: Path | None, **params: Any
    ) -> Any:
        """Sends a job's properties, read from `config`, and uploads its app if the gateway lacks it."""
        for name in (name for name, value in properties.items() if NOT_XML.search(name + value)):
            raise InputError(
                f"the property {name!r} has a character that XML cannot hold; use `rayflow submit`"
            )
        is_named = any(properties.get(name) for name in apps.PATH_PROPERTIES.values())
        refusal = None
        if is_named or not (config and method == "POST"):
            try:
                return self._send(method, path, properties, params)
            except InputError as error:
                if not (is_named and str(error).startswith(_NO_APP)):
                    raise
                refusal = error
        if not (app := _local_app(properties, config)):
            if refusal and config:
                raise InputError(
                    f"{refusal}. A definition beside {config} would be uploaded, and there is none"
                )
            if refusal:
                raise refusal
            return self._send(method, path, properties, params)
        without = self._settings.data_folders(self._settings.mounts)
        upload = self._http.upload(folder_contents(app.folder, without=without))
        if refusal and not app.uri.startswith("file:"):
            _log.warning(
                "The gateway finds no app at %s, so %s was uploaded in its place", app.uri, app.folder
            )
        name = apps.PATH_PROPERTIES[app.kind]
        properties = {**properties, name: app.properties[name]}
        return self._send(method, path, properties, {**params, "upload": upload})

    def _send(self, method: str, path: str, properties: Mapping[str, str], params: Mapping[str, Any]) -> Any:
        mounts = [f"{source}={target}" for source, target in self._settings.mounts.items()]
        return self._http.call(
            method,
            self._url(method, path),
            params={**params, "doAs": self._do_as, "mount": mounts},
            content=configuration(properties).encode(),
            headers={**self._headers, "Content-Type": "application/xml;charset=UTF-8"},
            timeout=1000,
        )

    def _url(self, method: str, path: str) -> str:
        # Dots are escaped too, since `.` and `..` would be read as steps in the path.
        escaped = quote(path, safe="/@", errors="backslashreplace").replace(".", "%2E")
        url = f"{self._http.url}/oozie/v2/{escaped}"
        if self._debug:
            print(method, url, file=sys.stderr)
        return url


def _local_app(properties: Mapping[str, str], config: Path | None) -> apps.App | None:
    """The app on this host. Without `config`, only at a file: path: the working folder may hold any app."""
    if not (definition := apps.definition_beside((config or Path("-")).absolute(), properties)):
        return None
    with tempfile.TemporaryDirectory() as staging:
        app = apps.locate(str(definition), properties, Files({}), staging=Path(staging))
    return app if config or app.uri.startswith("file:") else None
