"""Which client the settings ask for."""

from collections.abc import Mapping

from rayflow.cluster.access import has_own_ray, is_jobs_api
from rayflow.service.client import Client
from rayflow.settings import Settings


def open_client(settings: Settings, mounts: Mapping[str, str] | None = None) -> Client:
    """For `mounts`, see `Remote`."""
    if settings.url:
        from rayflow.service.remote import Remote

        return Remote(settings, mounts)
    if is_jobs_api(settings.ray_address) and not has_own_ray():
        from rayflow.service.over_jobs import JobsClient

        return JobsClient(settings)
    from rayflow.service.local import Service

    return Service(settings)
