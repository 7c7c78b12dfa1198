"""Model objects as JSON columns."""

import json
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


class Model(sa.TypeDecorator[Any]):
    """A column that holds one type of the model, as readable JSON."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        # The standard library escapes NULs and lone surrogates, which users' output can hold and SQL cannot.
        return None if value is None else json.dumps(_adapter(self.kind).dump_python(value), default=str)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else _adapter(self.kind).validate_python(json.loads(value))
