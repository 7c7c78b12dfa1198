"""How users' Python reaches their data: through the run's mounts, or in a direct call this machine's."""

from pathlib import Path

from rayflow.files.filesystem import Files
from rayflow.files.uris import has_scheme

of_attempt: list[Files] = []
"""No context variable, so that the threads which a step starts have it too."""


def files() -> Files:
    if of_attempt:
        return of_attempt[-1]
    from rayflow.settings import Settings

    return Files(Settings.load().mounts)


def absolute(uri: str | Path) -> str:
    """A path with no scheme is on this machine, as it is for `open`."""
    return (text if has_scheme(text := str(uri)) else f"file://{Path(text).expanduser().absolute()}").rstrip(
        "/"
    )
