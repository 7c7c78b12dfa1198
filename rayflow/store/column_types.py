"""Model objects as JSON columns, which are encrypted where they hold a secret."""

import json
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from rayflow.store import encryption
from rayflow.store.keyring import Keyring

ENCODER = json.JSONEncoder(default=str)


@dataclass(frozen=True, slots=True, repr=False)
class _ToEncrypt:
    """Has no `repr`, since the error of a statement quotes its values."""

    value: Any
    key: encryption.Key


def encrypted(connection: sa.Connection) -> Callable[[Any], Any]:
    """Returns a function that marks a value to be encrypted when it is written. Reads always decrypt."""
    key = Keyring.of(connection.dialect).newest(connection)
    return lambda value: None if value is None else _ToEncrypt(value, key)


def decrypted(connection: sa.Connection, text: str) -> str:
    """Decrypts a column that was selected as raw text."""
    return encryption.decrypt_text(Keyring.of(connection.dialect).find, text)


@cache
def adapter_for(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(pkgutil.resolve_name(kind) if isinstance(kind, str) else kind)


class EncryptableText(sa.TypeDecorator[Any]):
    """A column of text that may be encrypted."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        if isinstance(value, _ToEncrypt):
            return encryption.encrypt_text(value.key, self._dump(value.value))
        return None if value is None else self._dump(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        if value is not None and value.startswith(encryption.TEXT_MARK):
            value = encryption.decrypt_text(Keyring.of(dialect).find, value)
        return None if value is None else self._load(value)

    def _dump(self, value: Any) -> str:
        return str(value)

    def _load(self, text: str) -> Any:
        return text


class JsonModel(EncryptableText):
    """A column that holds one type of the model, as readable JSON.

    A type that most commands never read is given as `module:Name`, and is imported on first use.
    """

    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind

    def _dump(self, value: Any) -> str:
        # The standard library escapes NULs and lone surrogates, which users' output can hold and SQL cannot.
        return ENCODER.encode(adapter_for(self.kind).dump_python(value))

    def _load(self, text: str) -> Any:
        return adapter_for(self.kind).validate_python(json.loads(text))
