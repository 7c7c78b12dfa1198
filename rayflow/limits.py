"""The `Limits` that hold in this process: its runner's on a worker, and otherwise those of its settings."""

from rayflow.model.limits import Limits

_in_use: list[Limits] = []


def use(limits: Limits) -> None:
    _in_use[:] = [limits]


def current() -> Limits:
    if _in_use:
        return _in_use[0]
    from rayflow.settings import Settings

    return Settings.load().limits


def exceeded(name: str, problem: str) -> str:
    """The error for a limit that was passed. Its value takes the place of `{}` in `problem`."""
    amount = f"{getattr(current(), name):,}{' bytes' if name in ('log', 'payloads') else ''}"
    return f"{problem.replace('{}', amount)}; if that is meant, raise the setting limits.{name}"
