"""The options of an action and of a processor job: one set of names for flags, XML and Python."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from rayflow.model import runtime_env
from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.policy import Placement, Policy, Retry
from rayflow.model.pool import Pool
from rayflow.model.units import parse_duration, parse_size

MOST_THREADS = 1024


class Mode(StrEnum):
    STANDALONE = "standalone"
    BROADCAST = "broadcast"
    MAP = "map"
    SHARDING = "sharding"


@dataclass(frozen=True, slots=True)
class Tolerance:
    """How many subtasks may fail without failing the job: a count, or a share of them all."""

    count: int = 0
    share: float = 0.0

    def most(self, total: int) -> int:
        """The most failures that it allows."""
        return bisect_left(range(total + 1), True, key=lambda failed: not self.allows(failed, total)) - 1

    def allows(self, failed: int, total: int) -> bool:
        return failed <= max(self.count, round(self.share * total, 6))


@dataclass(frozen=True, slots=True)
class JobOptions:
    mode: Mode | None = None
    """None leaves it to the processor's class."""
    shards: tuple[tuple[int, str], ...] = ()
    concurrency: int | None = None
    node_concurrency: int | None = None
    threads: int = 1
    rate: float | None = None
    retry: Retry = Retry()
    timeout: float | None = None
    tolerance: Tolerance = Tolerance()
    result_limit: int = 1000
    max_depth: int = 1000
    batch: int | None = None
    """The most subtasks for one call. None is a call for each."""
    max_failures: int | None = None


def _number(least: float, most: float = 1e12, *, whole: bool = False) -> Callable[[Any], Any]:
    def parse(value: Any) -> float:
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not least <= number <= most or (whole and not number.is_integer()):
            kind = "a whole number" if whole else "a number"
            bounds = f"of at least {least:g}" if most == 1e12 else f"from {least:g} to {most:g}"
            raise InputError(f"expected {kind} {bounds}, not {value!r}")
        return int(number) if whole else number

    return parse


def _timeout(value: Any) -> float:
    if seconds := parse_duration(value):
        return seconds
    raise InputError("a timeout of zero leaves no time to run; leave it out to have none")


def _mode(value: Any) -> Mode:
    try:
        return Mode(str(value).strip().lower())
    except ValueError:
        hint = did_you_mean(str(value), Mode)
        raise InputError(f"{value!r} is not one of {', '.join(Mode)}{hint}") from None


def _group(value: Any) -> str:
    # Ray reads "!x" and "in(x,y)" in a label selector as operators; a group is only ever a name.
    if not re.fullmatch(r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", name := str(value).strip(), re.ASCII):
        raise InputError(f"{value!r} is not a label value: up to 63 letters, digits, '-', '_' and '.'")
    return name


def _pool(value: Any) -> Pool:
    """From a `Pool`, its fields, or a name."""
    return value if isinstance(value, Pool) else Pool(**value) if isinstance(value, dict) else Pool(value)


def _pairs(value: Any, example: str) -> list[tuple[str, str]]:
    if isinstance(value, Mapping):
        return [(str(name), str(item)) for name, item in value.items()]
    parts = [part.strip().partition("=") for part in re.split(r"[,\r\n]", str(value)) if part.strip()]
    for name, equals, _ in parts:
        if not equals:
            raise InputError(f"{name!r} has no '='; write the list like {example}")
    return [(name.strip(), item.strip()) for name, _, item in parts]


def _shards(value: Any) -> tuple[tuple[int, str], ...]:
    shards: dict[int, str] = {}
    numbered = dict(enumerate(value)) if isinstance(value, list | tuple) else value
    for name, parameter in _pairs(numbered, "0=a,1=b"):
        if not re.fullmatch(r"[0-9]{1,18}", name):
            raise InputError(f"the shard id {name!r} is not a whole number; write the list like 0=a,1=b")
        if int(name) in shards:
            raise InputError(f"shard {int(name)} is listed twice")
        shards[int(name)] = parameter
    if not shards:
        raise InputError("the shard list is empty; write it like 0=a,1=b")
    return tuple(shards.items())


def _resources(value: Any) -> dict[str, float]:
    amounts = {name: _number(0)(amount) for name, amount in _pairs(value, "ssd=1,licence=0.5")}
    for name, option in {"CPU": "num_cpus", "GPU": "num_gpus", "memory": "memory"}.items():
        if name in amounts:
            raise InputError(f"{name} is not a custom resource; ask for it with {option}")
    return amounts


def _tolerance(value: Any) -> Tolerance:
    text = str(value).strip()
    if text.endswith("%"):
        return Tolerance(share=_number(0, 100)(text[:-1]) / 100)
    number = _number(0)(text)
    return Tolerance(share=number) if number < 1 else Tolerance(count=_number(0, whole=True)(text))


POLICY_OPTIONS: Mapping[str, Callable[[Any], Any]] = {
    "retries": _number(0, whole=True),
    "retry_delay": parse_duration,
    "retry_backoff": _number(1, 100),
    "timeout": _timeout,
    "grace": parse_duration,
    "num_cpus": _number(0),
    "num_gpus": _number(0),
    "memory": parse_size,
    "resources": _resources,
    "group": _group,
    "pool": _pool,
}
STEP_OPTIONS: Mapping[str, Callable[[Any], Any]] = {**POLICY_OPTIONS, "runtime_env": runtime_env.checked}
JOB_OPTIONS: Mapping[str, Callable[[Any], Any]] = {
    "mode": _mode,
    "shards": _shards,
    "concurrency": _number(1, whole=True),
    "node_concurrency": _number(1, 10_000, whole=True),
    "threads": _number(1, MOST_THREADS, whole=True),
    "batch": _number(1, 2**20, whole=True),
    "rate": _number(0.0001),
    "subtask_retries": _number(0, whole=True),
    "subtask_retry_delay": parse_duration,
    "subtask_retry_backoff": _number(1, 100),
    "subtask_timeout": _timeout,
    "tolerance": _tolerance,
    "max_failures": _number(1, whole=True),
    "result_limit": lambda value: _number(1, 2**20, whole=True)(parse_size(value)),
    "max_depth": _number(1, whole=True),
}


def parse_policy(options: Mapping[str, Any], *, cpus: float = 0.0) -> Policy:
    """Reads `STEP_OPTIONS`, as text or as Python values. `cpus` is the default for the kind of action."""
    given = _parse(options, STEP_OPTIONS)
    return Policy(
        retry=_retry(given, ""),
        timeout=given.get("timeout"),
        grace=given.get("grace", Policy().grace),
        placement=Placement(
            cpus=given.get("num_cpus", cpus),
            gpus=given.get("num_gpus", 0.0),
            memory=given.get("memory", 0),
            resources=given.get("resources", {}),
            group=given.get("group"),
        ),
        pool=given.get("pool"),
        runtime_env=given.get("runtime_env", {}),
    )


def parse_job_options(options: Mapping[str, Any]) -> JobOptions:
    """Reads `JOB_OPTIONS`, as text or as Python values."""
    given = _parse(options, JOB_OPTIONS)
    if "shards" in given and given.setdefault("mode", Mode.SHARDING) != Mode.SHARDING:
        raise InputError(f"shards are for the mode sharding, not {given['mode']}")
    if given.get("mode") == Mode.SHARDING and "shards" not in given:
        raise InputError("the mode sharding needs shards, a list like 0=a,1=b")
    return JobOptions(
        retry=_retry(given, "subtask_"),
        timeout=given.get("subtask_timeout"),
        **{name: value for name, value in given.items() if not name.startswith("subtask_")},
    )


def check_effect(options: Mapping[str, Any], mode: Mode, *, can_map: bool) -> None:
    """Refuses a new job's options that would have no effect in its mode."""
    given = {name for name, value in options.items() if value is not None}
    useless: dict[str, str] = {}
    if mode is Mode.STANDALONE:
        of_subtasks = JOB_OPTIONS.keys() - {"mode", "result_limit"}
        useless = dict.fromkeys(of_subtasks, "a job in the mode standalone has no subtasks")
    elif not can_map:
        useless = {"max_depth": "only a MapJobProcessor makes a tree of subtasks"}
        if mode is Mode.BROADCAST:
            useless |= dict.fromkeys(
                ("threads", "node_concurrency"), "a broadcast has one subtask on each node"
            )
    for prefix in ("", "subtask_"):
        for name, needed in (("retry_delay", "retries"), ("retry_backoff", "retry_delay")):
            if prefix + needed not in given:
                useless.setdefault(prefix + name, f"it needs {prefix}{needed}")
    for name in sorted(given & useless.keys()):
        raise InputError(f"the option {name} would have no effect: {useless[name]}")


def _retry(given: Mapping[str, Any], prefix: str) -> Retry:
    return Retry(
        times=given.get(f"{prefix}retries", 0),
        delay=given.get(f"{prefix}retry_delay", 0.0),
        backoff=given.get(f"{prefix}retry_backoff", 1.0),
    )


def _parse(options: Mapping[str, Any], parsers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    """Parses the options in `parsers`, and skips other known ones, so both tables can read one mapping."""
    known = {**STEP_OPTIONS, **JOB_OPTIONS}
    parsed = {}
    for name, value in options.items():
        if name not in known:
            raise InputError(f"there is no option '{name}'{did_you_mean(name, known)}")
        if name in parsers and value is not None:
            try:
                parsed[name] = parsers[name](value)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
    return parsed
