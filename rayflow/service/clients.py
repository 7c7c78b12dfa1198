"""Which client the settings ask for."""

from rayflow.service.client import Client
from rayflow.settings import Settings


def open_client(settings: Settings) -> Client:
    from rayflow.service.local import Service

    return Service(settings)
