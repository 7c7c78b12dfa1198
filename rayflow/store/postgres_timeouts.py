"""Makes both ends of a connection to PostgreSQL notice within seconds that the other has gone silent.

By the systems' defaults a client would wait for a quarter of an hour or for two hours, and for that long the
server would keep its session, with its locks and its place among `max_connections`.
"""

from typing import Any

import sqlalchemy as sa

_LIMITS = {
    # libpq's name: the server's name, and the value.
    "keepalives_idle": ("tcp_keepalives_idle", 4),
    "keepalives_interval": ("tcp_keepalives_interval", 2),
    "keepalives_count": ("tcp_keepalives_count", 3),
    "tcp_user_timeout": ("tcp_user_timeout", 10_000),
}
_CONNECT_SECONDS = 10


def for_client(url: sa.URL) -> dict[str, int]:
    """The arguments for libpq, without those that the URL gives."""
    defaults = {"connect_timeout": _CONNECT_SECONDS} | {name: value for name, (_, value) in _LIMITS.items()}
    return {name: value for name, value in defaults.items() if name not in url.query}


def set_on_server(connection: Any, _: object) -> None:
    """Gives the server's end of a new connection the limits of the client's.

    Not as options at its start, which PgBouncer refuses. Behind that they only reach one of its connections.
    """
    own = connection.info.get_parameters()
    calls = ", ".join(["set_config(%s, %s, false)"] * len(_LIMITS))
    values = [each for name, (setting, _) in _LIMITS.items() for each in (setting, own.get(name, "0"))]
    connection.execute(f"SELECT {calls}", values)
    connection.commit()
