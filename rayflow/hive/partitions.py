"""HCatalog's URIs, such as `hcat://host:9083/sales/orders/day=01;region=eu`, and what they name."""

from dataclasses import dataclass
from pathlib import Path

from rayflow.files.errors import FilesError, UnreachableError
from rayflow.files.filesystem import Files
from rayflow.hive.connection import Connection
from rayflow.hive.dialect import quoted
from rayflow.model.errors import InputError, RayflowError
from rayflow.model.site import Site


def is_partition(uri: str) -> bool:
    return uri.lower().startswith("hcat://")


@dataclass(frozen=True, slots=True)
class Partition:
    database: str
    table: str
    values: dict[str, str]
    """Keys that are left out match any value. With none, it is the table."""

    @classmethod
    def parse(cls, uri: str) -> "Partition":
        """The host is passed over, since a site has one metastore."""
        # A list of servers may repeat the scheme.
        parts = uri.rpartition("://")[2].rstrip("/").split("/")
        pairs = [pair.split("=") for part in parts[3:] for pair in part.split(";") if pair]
        is_sound = all(parts) and all(len(pair) == 2 and all(pair) for pair in pairs)
        if not (is_partition(uri) and len(parts) in (3, 4) and is_sound):
            raise InputError(f"{uri} is not like hcat://host:9083/database/table/key=value;key=value")
        return cls(parts[1], parts[2], {pair[0]: pair[1] for pair in pairs})


def exists(site: Site, files: Files, uri: str) -> bool:
    """Whether there is such a path or partition. Like `Files`, it raises only `FilesError`."""
    if not is_partition(uri):
        return files.exists(uri)
    try:
        wanted = Partition.parse(uri)
        if not (site.hive.metastore or files.is_other_host or Path(site.hive.folder, "metastore").exists()):
            return False
        values = {key.lower(): value for key, value in wanted.values.items()}
        with Connection(site, files) as connection:
            return bool(connection.do(database=wanted.database, table=wanted.table, partition=values))
    except (RayflowError, OSError) as error:
        raise UnreachableError(f"cannot look for {uri}: {error}") from None


def drop(site: Site, files: Files, uri: str) -> None:
    """Drops the partitions, or the table if the URI names none. An external table's files stay."""
    if not exists(site, files, uri):
        return
    wanted = Partition.parse(uri)
    table = f"{_name(wanted.database)}.{_name(wanted.table)}"
    values = ", ".join(f"{_name(key)}={quoted(value)}" for key, value in wanted.values.items())
    sql = f"ALTER TABLE {table} DROP IF EXISTS PARTITION ({values})" if values else f"DROP TABLE {table}"
    try:
        with Connection(site, files) as connection:
            connection.do(sql=sql)
    except RayflowError as error:
        raise FilesError(f"cannot drop {uri}: {error}") from None


def _name(word: str) -> str:
    return "`" + word.replace("`", "``") + "`"
