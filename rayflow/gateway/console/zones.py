"""The time zone that a page shows its times in."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from zoneinfo import ZoneInfo

from fastapi import Request

_COOKIE = "rayflow_zone"
"""The console's script sets it to the browser's zone while the viewer wants local time."""

shown = ContextVar("shown_zone", default="UTC")


def of_viewer(request: Request) -> str:
    try:
        return ZoneInfo(request.cookies.get(_COOKIE, "UTC")).key
    except (KeyError, ValueError, OSError):
        return "UTC"


@contextmanager
def showing(name: str) -> Iterator[None]:
    token = shown.set(name)
    try:
        yield
    finally:
        shown.reset(token)
