"""Tokens, secrets, the record of changes and retention, on a store that this process opens."""

import re

from rayflow.client.app_client import AdminClient
from rayflow.model.errors import ConflictError, InputError
from rayflow.model.named_secret import MAX_BYTES, NamedSecret, check_name
from rayflow.queries import admin_views
from rayflow.queries.responses import (
    AuditEntry,
    CreatedToken,
    KeyRotation,
    PurgeResult,
    SecretView,
    TokenView,
)
from rayflow.scheduler import purge
from rayflow.scheduler.scheduler import Resources
from rayflow.store import audit, named_secrets, tokens


class Administration(AdminClient):
    def __init__(self, resources: Resources, user: str) -> None:
        self._resources, self._user, self._database = resources, user, resources.store.database

    def create_token(self, name: str, role: str, app: str | None) -> CreatedToken:
        with self._database.write() as connection:
            token = tokens.create(connection, name, role, app, user=self._user)
            return {**admin_views.token_view(tokens.get(connection, name)), "token": token}

    def revoke_token(self, name: str) -> TokenView:
        with self._database.write() as connection:
            tokens.revoke(connection, name, user=self._user)
            return admin_views.token_view(tokens.get(connection, name))

    def tokens(self, *, limit: int = 50, offset: int = 0) -> list[TokenView]:
        return admin_views.list_tokens(self._resources.store, limit=limit, offset=offset)

    def set_secret(self, secret: NamedSecret) -> SecretView:
        _check(secret)
        with self._database.write() as connection:
            named_secrets.save(connection, secret, user=self._user)
            audit.note(connection, self._user, "set secret", secret.name)
        return next(s for s in admin_views.list_secrets(self._resources.store) if s["name"] == secret.name)

    def secrets(self, *, limit: int = 50, offset: int = 0) -> list[SecretView]:
        return admin_views.list_secrets(self._resources.store, limit=limit, offset=offset)

    def delete_secret(self, name: str) -> None:
        with self._database.write() as connection:
            named_secrets.delete(connection, check_name(name))
            audit.note(connection, self._user, "delete secret", name)

    def rotate_key(self) -> KeyRotation:
        settings = self._resources.settings
        if settings.secret_key and len(set(settings.secret_key.replace(",", " ").split())) < 2:
            raise ConflictError(
                "the key comes from RAYFLOW_SECRET_KEY, which has no new one. Set it to NEW,OLD wherever "
                "rayflow opens the store, restart the gateways, and repeat this"
            )
        self._resources.store.rotate_key()
        with self._database.write() as connection:
            audit.note(connection, self._user, "rotate key", "secrets")
        return {"file": None if settings.secret_key else str(settings.key_file)}

    def changes(self, *, subject: str | None = None, limit: int = 50, offset: int = 0) -> list[AuditEntry]:
        return admin_views.audit_log(self._resources.store, subject=subject, limit=limit, offset=offset)

    def purge(self, older_than: float, *, preview: bool = False) -> PurgeResult:
        resources = self._resources
        return purge.purge(resources.store, older_than, user=self._user, preview=preview)


def _check(secret: NamedSecret) -> None:
    """No message quotes the text: a value may have been put where a reference belongs."""
    check_name(secret.name)
    if secret.kind == "variable" and not re.fullmatch(r"[A-Za-z_]\w*", secret.text, re.ASCII):
        raise InputError("name the environment variable, as in DB_PASSWORD, with no $ before it")
    if secret.kind == "file" and not secret.text.startswith("/"):
        raise InputError("a secret's file is read on each worker, so give its absolute path")
    if not secret.text.strip():
        raise InputError("the secret's value is empty")
    if "\0" in secret.text or len(secret.text.encode(errors="replace")) > MAX_BYTES:
        raise InputError(f"a secret is text of up to {MAX_BYTES // 1024} KB, with no NUL in it")
