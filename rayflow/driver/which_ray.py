"""Which Ray a process is to use. Asking imports neither Ray nor the means of reaching it."""

import sys


def has_own_ray() -> bool:
    """Whether this process has called `ray.init` itself."""
    return (ray := sys.modules.get("ray")) is not None and bool(ray.is_initialized())


def is_jobs_api(address: str | None) -> bool:
    return bool(address and address.startswith(("http://", "https://")))
