"""Tokens, the record of changes and retention, on a store that this process opens."""

from rayflow.service import purge, tokens
from rayflow.service.app_client import AdminClient, Json
from rayflow.service.resources import Resources
from rayflow.service.views import moment
from rayflow.store import audit


class Administration(AdminClient):
    def __init__(self, resources: Resources, user: str) -> None:
        self._resources, self._user, self._database = resources, user, resources.store.database

    def create_token(self, name: str, role: str, app: str | None) -> Json:
        with self._database.write() as connection:
            return tokens.create(connection, name, role, app, user=self._user)

    def revoke_token(self, name: str) -> Json:
        with self._database.write() as connection:
            return tokens.revoke(connection, name, user=self._user)

    def tokens(self, *, limit: int = 50, offset: int = 0) -> list[Json]:
        with self._database.read() as connection:
            return tokens.listing(connection, limit=limit, offset=offset)

    def changes(self, *, subject: str | None = None, limit: int = 50, offset: int = 0) -> list[Json]:
        with self._database.read() as connection:
            rows = audit.listing(connection, subject=subject, limit=limit, offset=offset)
        return [{"at": moment(at), "user": user, "verb": verb, "subject": of} for at, user, verb, of in rows]

    def purge(self, older_than: float, *, preview: bool = False) -> Json:
        resources = self._resources
        return purge.purge(resources.store, older_than, user=self._user, preview=preview)
