"""Ray's Jobs API, over HTTP. Ray's own client for it needs `ray[default]`, and takes seconds to import."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx

from rayflow.cluster import own_package
from rayflow.model.errors import INSTALL_ADVICE, InputError, RayflowError

MAX_PACKAGE = 100 * 2**20
"""The largest request that Ray's dashboard takes."""
_OLDEST_RAY = (2, 52)
_ENDED = ("SUCCEEDED", "FAILED", "STOPPED")


class JobsApi:
    def __init__(self, address: str) -> None:
        self.address = address.rstrip("/")
        headers = {"Authorization": f"Bearer {token}"} if (token := _token()) else {}
        try:
            self._http = httpx.Client(
                base_url=self.address, headers=headers, timeout=httpx.Timeout(120, connect=5)
            )
        except httpx.InvalidURL as error:
            raise InputError(f"the Ray address {address} is malformed: {error}") from None

    def check(self) -> None:
        """Raises unless this is the Jobs API of a Ray that this rayflow works with."""
        try:
            theirs = self._request("GET", "/api/version", may_lack=True, timeout=10).json()["ray_version"]
        except (ValueError, LookupError, TypeError):
            raise RayflowError(
                f"{self.address} is not Ray's Jobs API, whose port is 8265 by default. "
                "For a rayflow gateway, use --url"
            ) from None
        if not _OLDEST_RAY <= tuple(map(int, theirs.split(".")[:2])) < (_OLDEST_RAY[0] + 1,):
            raise RayflowError(
                f"the cluster at {self.address} runs Ray {theirs}, and this rayflow is for Ray 2, from 2.52. "
                f"Start the cluster again with one of those; {INSTALL_ADVICE}"
            )

    def submit(self, name: str, entrypoint: str, files: Mapping[str, bytes]) -> None:
        """Starts a job on the head, in a folder with those files. It can import this rayflow."""
        folder, code = own_package.RayPackage.of(files), own_package.own_code()
        if len(folder.data) > MAX_PACKAGE:
            raise InputError(
                f"Ray's Jobs API takes {MAX_PACKAGE // 2**20} MB, and this code is larger. "
                "List its data in .rayflowignore, or submit it to a gateway"
            )
        for package in (code, folder):
            path = f"/api/packages/gcs/{package.name}"
            if self._request("GET", path, may_lack=True).is_error:  # Asking also keeps it from eviction.
                self._request("PUT", path, content=package.data)
        environment = {"working_dir": folder.uri, "py_modules": [code.uri]}
        job = {"submission_id": name, "entrypoint": entrypoint, "runtime_env": environment}
        self._request("POST", "/api/jobs/", json=job)

    def look(self, name: str) -> tuple[str, str | None]:
        """The job's output so far, and Ray's final message if it has ended."""
        job = self._request("GET", f"/api/jobs/{name}").json()
        has_ended = job["status"] in _ENDED
        output = self._request("GET", f"/api/jobs/{name}/logs").json()["logs"]
        return output, (job["message"] or job["status"]) if has_ended else None

    def stop(self, name: str) -> None:
        self._request("POST", f"/api/jobs/{name}/stop")

    def close(self) -> None:
        self._http.close()

    def _request(self, method: str, path: str, *, may_lack: bool = False, **options: Any) -> httpx.Response:
        try:
            answer = self._http.request(method, path, **options)
        except httpx.HTTPError as error:
            raise RayflowError(
                f"cannot reach Ray's Jobs API at {self.address}: {str(error).rstrip('.') or 'no answer'}. "
                "The head serves it on port 8265 if it has ray[default]; `ray dashboard` opens a tunnel to it"
            ) from None
        if answer.status_code in (401, 403):
            raise RayflowError(
                f"the cluster at {self.address} refused this machine's Ray token, or it has none. Set "
                "RAY_AUTH_TOKEN to what `ray get-auth-token` prints on the head, or RAY_AUTH_MODE=disabled "
                "if the cluster uses no token"
            )
        if not answer.is_success and not (may_lack and answer.status_code == 404):
            reason = answer.text.strip().rpartition("\n")[2][:300]
            raise RayflowError(f"Ray's Jobs API at {self.address} answered {answer.status_code}: {reason}")
        return answer


def _token() -> str:
    """Ray's auth token, from the places where Ray looks for it."""
    if os.environ.get("RAY_AUTH_MODE", "").lower() == "disabled":
        return ""
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token").expanduser()
    return (os.environ.get("RAY_AUTH_TOKEN") or (path.read_text() if path.is_file() else "")).strip()
