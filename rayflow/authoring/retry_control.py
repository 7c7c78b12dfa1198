"""The exceptions by which users' code steers its own retries."""

from rayflow.model.units import Duration, parse_duration


class Fatal(Exception):
    """Raise it to fail a step or an item at once, whatever retries it has left.

    Example:
        >>> def check(status):
        ...     if status == 401:
        ...         raise rf.Fatal("the token is wrong")
    """

    __module__ = "rayflow"


class Retry(Exception):
    """Raise it to name the wait before the next attempt, which takes one of the `retries`.

    Args:
        reason: The error, should no retry be left.
        after: Seconds, a `timedelta`, or a text such as `"30s"`. By default, the `retry_delay`.

    Example:
        >>> rf.Retry("too many requests", after="2m").after
        120.0
    """

    __module__ = "rayflow"

    def __init__(self, reason: object = "it asked for a retry", *, after: Duration | None = None) -> None:
        super().__init__(reason)
        self.after = None if after is None else float(parse_duration(after))


def delay_of(error: BaseException) -> float | None:
    return error.after if isinstance(error, Retry) else None
