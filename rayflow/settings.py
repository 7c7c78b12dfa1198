"""Settings. A flag beats a `RAYFLOW_*` variable, which beats `rayflow.toml`."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from difflib import SequenceMatcher, get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
)

from rayflow.files.mounts import parse_mounts
from rayflow.files.text_files import read_text
from rayflow.model.clock import read_processing_zone
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.limits import Limits
from rayflow.model.secret_masking import mask_argument
from rayflow.model.site import Hive, Site
from rayflow.model.units import parse_duration, parse_size

FILE_NAME = "rayflow.toml"
_PREFIX = "RAYFLOW_"
_MAX_BYTES = 2**20
_CLIENTS = (
    "beeline", "git", "hadoop", "hadoop-streaming", "hive", "java", "javac", "pig", "python",
    "spark-submit", "sqoop", "ssh", "yarn",
)  # fmt: skip


def _mounts(value: Any) -> dict[str, str]:
    if isinstance(value, str):
        value = [part for part in value.replace("\n", ",").split(",") if part.strip()]
    problem = f"bad setting mounts: {mask_argument(repr(value))}"
    if not (isinstance(value, dict | list | tuple) and all(isinstance(each, str) for each in value)):
        raise InputError(f"{problem} is not a table of URIs and their folders")
    specs = [f"{source}={to}" for source, to in value.items()] if isinstance(value, dict) else value
    try:
        return parse_mounts(specs)
    except InputError:
        raise
    except (ValueError, RuntimeError, OSError) as error:
        raise InputError(f"{problem} has a folder that is no path: {error}") from None


def _absolute(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise InputError(f"{path} starts at the home folder of a user who is not known here") from None


def _absolute_database(url: str) -> str:
    """Makes a SQLite path absolute. The runner has another working folder, and would miss the store."""
    path = url.removeprefix("sqlite:///")
    return url if path in (url, "", ":memory:") else f"sqlite:///{_absolute(Path(path))}"


def _absolute_storage(url: str) -> str:
    path = url.removeprefix("file://")
    return url if not path or "://" in path else str(_absolute(Path(path)))


def _checked_key(keys: str) -> str:
    if min(map(len, keys.replace(",", " ").split()), default=0) < 32:
        raise ValueError("a key has 32 random characters or more; `openssl rand -hex 32` makes one")
    return keys


def _checked_hive(hive: Hive, home: Path) -> Hive:
    if hive.metastore and not hive.metastore.startswith(("postgresql://", "thrift://")):
        raise ValueError("hive.metastore is a postgresql:// or a thrift:// URL")
    if hive.idle < 1:
        raise ValueError("hive.idle is a number of seconds, from 1")
    jars = tuple(str(_absolute(Path(jar))) for jar in hive.jars)
    return replace(hive, jars=jars, folder=str(_absolute(Path(hive.folder or home / "hive"))))


def _checked_site(site: Site, info: ValidationInfo) -> Site:
    site = replace(site, hive=_checked_hive(site.hive, info.data.get("home", Path())))
    # A variable's name cannot hold a hyphen.
    clients = {name.replace("_", "-"): path for name, path in site.clients.items()}
    for name in clients.keys() - _CLIENTS:
        hint = did_you_mean(name, _CLIENTS) or f"; it runs {', '.join(_CLIENTS)}"
        raise ValueError(f"clients: rayflow runs no program '{name}'{hint}")
    return replace(site, clients=clients, processing_timezone=read_processing_zone(site.processing_timezone))


def _limits(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    sizes = {name: parse_size(given[name]) for name in given.keys() & {"log", "payloads"}}
    for name, value in (given | sizes).items():
        if not str(value).isdigit() or not int(value):
            raise ValueError(f"{name} is a whole number from 1, not {value!r}")
    return given | sizes


Seconds = Annotated[float, BeforeValidator(parse_duration)]


class Settings(BaseModel):
    """Only `load` reads the environment, so settings that were sent to another process stay as sent."""

    model_config = ConfigDict(frozen=True, extra="ignore", validate_default=True)

    home: Annotated[Path, AfterValidator(_absolute)] = Field(Path("~/.rayflow"), validate_default=True)
    database_url: Annotated[str, AfterValidator(_absolute_database)] | None = Field(None, repr=False)
    storage_url: Annotated[str, AfterValidator(_absolute_storage)] | None = None
    ray_address: str | None = None
    url: str | None = None
    token: str | None = Field(None, repr=False)
    secret_key: Annotated[str, AfterValidator(_checked_key)] | None = Field(None, repr=False)
    """The key that secrets are encrypted with. During a rotation it is `NEW,OLD`."""
    mounts: Annotated[dict[str, str], BeforeValidator(_mounts)] = {}
    cpus: int | None = Field(None, ge=1)
    """CPUs of the embedded Ray. All of the machine's by default."""
    light_actions: int = Field(16, ge=1, le=10_000)
    """How many actions that need no CPU may run at once on a node. Each has a worker process."""
    backlog: int = Field(32, ge=1)
    """How many runs may wait in Ray for a worker before a gateway leaves new ones queued in the store."""
    lease: Seconds = Field(30.0, ge=2)
    """How long an owner that has stopped renewing its lease keeps its runs, and its workers go on."""
    public_url: str | None = Field(None, pattern=r"^https?://[^\s/]")
    """Where outside jobs reach the gateway, if that is not the address that it listens on."""
    retention: Seconds | None = Field(None, gt=0)
    """How long a gateway keeps a run that has ended. For ever by default."""
    limits: Annotated[Limits, BeforeValidator(_limits)] = Limits()
    site: Annotated[Site, AfterValidator(_checked_site)] = Field(Site(), repr=False, validate_default=True)

    @property
    def token_file(self) -> Path:
        return self.home / "token"

    @property
    def key_file(self) -> Path | None:
        """The key's file, or None if the database is elsewhere, and would outlive the loss of this disk."""
        is_at_home = self.sqlite_file and self.sqlite_file.is_relative_to(self.home)
        return self.home / "secret.key" if is_at_home else None

    @property
    def url_file(self) -> Path:
        """Where `serve` leaves its address for local commands."""
        return self.home / "gateway.url"

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.home / 'rayflow.db'}"

    @property
    def sqlite_file(self) -> Path | None:
        path = self.database.removeprefix("sqlite:///")
        return None if path == self.database else Path(path)

    @property
    def storage(self) -> str:
        return self.storage_url or str(self.home / "storage")

    def data_folders(self, mounts: Mapping[str, str]) -> tuple[Path, ...]:
        """The folders that are never packed as an app's code, even if they lie inside the app's folder."""
        places = (each.removeprefix("file://") for each in (self.storage, *mounts.values()))
        return (self.home, *(Path(place) for place in places if "://" not in place))

    @classmethod
    def load(cls, **flags: Any) -> "Settings":
        """Reads `rayflow.toml` from the home folder, then the working folder; then variables and flags."""
        given = {name: value for name, value in flags.items() if value not in (None, [], ())}
        variables = {"ray_address": os.environ.get("RAY_ADDRESS") or None, **_from_variables()}
        _check_variables(variables)
        layers = [_read(Path(FILE_NAME)), {k: v for k, v in variables.items() if v is not None}, given]
        home = _absolute(Path(str(_merged(layers).get("home", cls.model_fields["home"].default))))
        try:
            return cls(**_merged([_read(home / FILE_NAME), *layers]))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            message = "; ".join(faults).replace("Value error, ", "")
            raise InputError(mask_argument(f"bad setting {message}")) from None


def _merged(layers: list[dict[str, Any]]) -> dict[str, Any]:
    """A later layer wins. Mounts and tables add up, entry by entry."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            value = _mounts(value) if name == "mounts" else value
            both_tables = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = _merged([merged[name], value]) if both_tables else value
    return merged


def _read(path: Path) -> dict[str, Any]:
    try:
        if not path.exists():
            return {}
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    text = read_text(path, _MAX_BYTES)
    try:
        table = tomllib.loads(text)
        repr(table)  # Dotted keys nest without the parser's recursing, and a message may quote the value.
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: its arrays or tables nest too deeply") from None
    _check_names(str(path), table, _defaults(), "")
    return table


def _from_variables() -> dict[str, Any]:
    """`RAYFLOW_A__B` is the entry b of the table a. A whole table or a list is written in JSON.

    pydantic-settings does the same, but its import is a tenth of a command's time.
    """
    layers = []
    given = {name.lower(): text for name, text in os.environ.items() if name.upper().startswith(_PREFIX)}
    for variable, text in sorted(given.items()):  # So an entry comes after its table, and wins.
        setting, *inner = variable.removeprefix(_PREFIX.lower()).split("__")
        default = _defaults().get(setting)
        if not text or setting not in Settings.model_fields or (inner and not _is_table(default)):
            continue
        for name in inner:
            default = getattr(default, name, None) if is_dataclass(default) else None
        value: Any = text
        if setting != "mounts" and (_is_table(default) or isinstance(default, tuple)):
            try:
                value = json.loads(text)
            except (ValueError, RecursionError):
                raise InputError(
                    f"{variable.upper()} is malformed: a table or a list is written in JSON"
                ) from None
        for name in reversed(inner):
            value = {name: value}
        layers.append({setting: value})
    return _merged(layers)


def _is_table(default: Any) -> bool:
    return is_dataclass(default) or isinstance(default, Mapping)


def _defaults() -> dict[str, Any]:
    return {name: field.default for name, field in Settings.model_fields.items()}


def _check_variables(read: dict[str, Any]) -> None:
    """Refuses `RAYFLOW_*` variables that look like typos. Other names may be a user's or an action's."""
    _check_names(
        f"a {_PREFIX}* variable", {name: read[name] for name in read.keys() & _defaults()}, _defaults(), ""
    )
    known = list(_variable_names(_defaults(), ""))
    for variable, value in os.environ.items():
        name = variable.upper().removeprefix(_PREFIX)
        if not value or not variable.upper().startswith(_PREFIX) or name in known:
            continue
        if name.startswith(("SITE__", "MOUNTS__", "LIMITS__")):
            continue  # Part of a table, and checked with it.
        meant = get_close_matches(name, [each for each in known if _is_typo_of(each, name)], n=1, cutoff=0)
        if meant and not os.environ.get(_PREFIX + meant[0]):  # With both set, it is no typo.
            raise InputError(f"there is no setting {variable}; did you mean {_PREFIX}{meant[0]}?")


def _is_typo_of(setting: str, name: str) -> bool:
    """A name with an extra word, such as TOKEN_CI or Kubernetes's DATABASE_PORT, is not a typo."""
    if f"_{setting}_" in f"_{name}_":
        return False
    is_close = SequenceMatcher(a=name, b=setting).ratio() > 0.85
    lacks_last_word = setting.rpartition("_")[0] == name
    return is_close or lacks_last_word or sorted(name) == sorted(setting)


def _variable_names(defaults: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, default in defaults.items():
        yield (variable := f"{prefix}{name.upper()}")
        if is_dataclass(default):
            yield from _variable_names({each.name: each.default for each in fields(default)}, f"{variable}__")


def _check_names(path: str, table: dict[str, Any], defaults: dict[str, Any], prefix: str) -> None:
    for name, value in table.items():
        if name not in defaults:
            raise InputError(f"{path}: there is no setting '{prefix}{name}'{did_you_mean(name, defaults)}")
        if is_dataclass(inner := defaults[name]) and isinstance(value, dict):
            _check_names(path, value, {each.name: each.default for each in fields(inner)}, f"{prefix}{name}.")
