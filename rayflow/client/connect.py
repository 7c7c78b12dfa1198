"""Which client the settings ask for."""

from collections.abc import Mapping

from rayflow.client.protocol import Client
from rayflow.driver.ray_connection import has_own_ray, is_jobs_api
from rayflow.settings import Settings


def open_client(settings: Settings, mounts: Mapping[str, str] | None = None) -> Client:
    """For `mounts`, see `HttpClient`."""
    if settings.url:
        from rayflow.client.http import HttpClient

        return HttpClient(settings, mounts)
    if is_jobs_api(settings.ray_address) and not has_own_ray():
        from rayflow.client.jobs_api import JobsApiClient

        return JobsApiClient(settings)
    from rayflow.client.local import LocalClient

    return LocalClient(settings)
