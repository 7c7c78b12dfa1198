"""Chooses the client that the settings ask for. Each is imported only if it is chosen."""

from rayflow.client.protocol import Client
from rayflow.driver.which_ray import has_own_ray, is_jobs_api
from rayflow.settings import Settings


def open_client(settings: Settings) -> Client:
    if settings.url:
        from rayflow.client.http import HttpClient

        return HttpClient(settings)
    if is_jobs_api(settings.ray_address) and not has_own_ray():
        from rayflow.client.jobs_api import JobsApiClient

        return JobsApiClient(settings)
    from rayflow.client.local import LocalClient

    return LocalClient(settings)
