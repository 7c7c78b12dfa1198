"""What actions need to know of the installation that they run in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Smtp:
    host: str | None = None
    port: int | None = None
    """None is the usual port for the kind of security."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    sender: str = "rayflow@localhost"
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: str | None = None
    """For a server whose certificate the system does not trust."""
    timeout: float = 30.0


@dataclass(frozen=True, slots=True)
class Hive:
    """Where Hive scripts run, and where their tables are."""

    engine: Literal["auto", "spark", "hive"] = "auto"
    """`auto` is Spark SQL on a worker that has no Hive."""
    servers: tuple[str, ...] = ()
    """If there are any, only these `jdbc:hive2://` URLs run on Spark SQL, whatever `engine` is."""
    metastore: str | None = field(default=None, repr=False)
    """A `postgresql://` or `thrift://` URL. None is the embedded one, in `folder`."""
    warehouse: str | None = None
    jars: tuple[str, ...] = ()
    spark: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Spark's settings, over rayflow's."""
    idle: float = 600.0
    """Seconds without work after which the engine ends."""
    folder: str = ""
    """The engine's own files. The settings make it `hive` in the home folder."""


@dataclass(frozen=True, slots=True)
class Site:
    """Part of the settings. It travels to workers with each attempt, and is never stored."""

    clients: Mapping[str, str] = field(default_factory=dict)
    """Where a tool's own client is, by program name, for those that are not on the PATH."""
    spark_master: str | None = None
    """Replaces the `<master>` of every spark action, as `local[*]` does for an app written for YARN."""
    spark_options: Mapping[str, str] = field(default_factory=dict)
    """By a pattern of Spark's settings or options, the value to use instead of an app's. Empty drops it."""
    ssh_options: tuple[str, ...] = ()
    """Each is given to ssh with `-o`, such as `Port=2222`."""
    smtp: Smtp = Smtp()
    hive: Hive = Hive()
    processing_timezone: str = "UTC"
    """Oozie's `oozie.processing.timezone`: UTC, or a fixed offset such as `GMT+0800`."""
