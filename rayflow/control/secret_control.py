"""Sets and deletes named secrets, and rotates the key that they are encrypted with."""

import re

from rayflow.model.errors import ConflictError, InputError
from rayflow.model.named_secret import MAX_BYTES, NamedSecret, check_name
from rayflow.store import audit, named_secrets
from rayflow.store.store import Store


def save(store: Store, secret: NamedSecret, user: str) -> None:
    """No message quotes the text, since a value may have been put where a reference belongs."""
    check_name(secret.name)
    if secret.kind == "variable" and not re.fullmatch(r"[A-Za-z_]\w*", secret.text, re.ASCII):
        raise InputError("name the environment variable, as in DB_PASSWORD, with no $ before it")
    if secret.kind == "file" and not secret.text.startswith("/"):
        raise InputError("a secret's file is read on each worker, so give its absolute path")
    if not secret.text.strip():
        raise InputError("the secret's value is empty")
    if "\0" in secret.text or len(secret.text.encode(errors="replace")) > MAX_BYTES:
        raise InputError(f"a secret is text of up to {MAX_BYTES // 1024} KB, with no NUL in it")
    with store.database.write() as connection:
        named_secrets.save(connection, secret, user=user)
        audit.record(connection, user, "set secret", secret.name)


def delete(store: Store, name: str, user: str) -> None:
    with store.database.write() as connection:
        named_secrets.delete(connection, check_name(name))
        audit.record(connection, user, "delete secret", name)


def rotate_key(store: Store, key_setting: str | None, user: str) -> None:
    if key_setting and len(set(key_setting.replace(",", " ").split())) < 2:
        raise ConflictError(
            "the key comes from RAYFLOW_SECRET_KEY, which has no new one. Set it to NEW,OLD wherever "
            "rayflow opens the store, restart the gateways, and repeat this"
        )
    store.rotate_key()
    with store.database.write() as connection:
        audit.record(connection, user, "rotate key", "secrets")
