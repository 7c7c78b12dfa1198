"""What is given with a deployment is kept for the next, until it is changed or unset."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from rayflow.model.errors import InputError, did_you_mean
from rayflow.model.package import DeployOptions, Package
from rayflow.model.sla import is_webhook, read_contacts
from rayflow.model.values import without_nulls
from rayflow.submission.requests import Deployment

TIMETABLES = ("cron", "every", "fixed_delay", "at")
"""A schedule has one of these flags."""


def given_in(package: Package, deployment: Deployment) -> DeployOptions:
    if package.no_cache:
        raise InputError("no_cache is for one run; give it with a trigger, a backfill or a rerun")
    return DeployOptions(
        without_nulls(package.params),
        without_nulls(package.options),
        package.mounts,
        package.fallback_mounts,
        package.runtime_env,
        deployment.timing,
        deployment.declares,
        package.priority,
    )


def kept(earlier: DeployOptions, package: Package, deployment: Deployment) -> DeployOptions:
    """The earlier version's options that this deployment neither replaces nor drops."""
    given, reset = given_in(package, deployment), deployment.reset
    for name in (each for each in deployment.unset if each in given.params):
        raise InputError(f"the parameter {name!r:.100} is both set and unset")
    _check_known("--unset", deployment.unset, earlier.params, "parameter")
    _check_known("--reset", reset, [*flags_of(earlier), *["schedule"] * bool(earlier.timing)], "flag")
    replaced = {*given.timing, *(TIMETABLES if given.timing.keys() & TIMETABLES else ())}
    timing = _without({} if "schedule" in reset else earlier.timing, replaced)
    has_mounts = "mount" not in reset
    return DeployOptions(
        _without(earlier.params, {*package.params, *deployment.unset}),
        {k: v for k, v in _without(earlier.options, package.options).items() if _flag(k) not in reset},
        _without(earlier.mounts, given.mounts) if has_mounts else {},
        _without(earlier.fallback_mounts, {*given.mounts, *given.fallback_mounts}) if has_mounts else {},
        {} if given.runtime_env or "runtime-env" in reset else earlier.runtime_env,
        {name: value for name, value in timing.items() if _timing_flag(name) not in reset},
        () if given.declares or "declare" in reset else earlier.declares,
        None if given.priority is not None or "priority" in reset else earlier.priority,
    )


def together(old: DeployOptions, new: DeployOptions) -> DeployOptions:
    return DeployOptions(
        {**old.params, **new.params},
        {**old.options, **new.options},
        {**old.mounts, **new.mounts},
        {**old.fallback_mounts, **new.fallback_mounts},
        new.runtime_env or old.runtime_env,
        {**old.timing, **new.timing},
        new.declares or old.declares,
        old.priority if new.priority is None else new.priority,
    )


def applied(choices: DeployOptions, package: Package) -> Package:
    return replace(
        package,
        params=choices.params,
        options=choices.options,
        mounts=choices.mounts,
        fallback_mounts=choices.fallback_mounts,
        runtime_env=choices.runtime_env,
        priority=choices.priority,
    )


def flags_of(choices: DeployOptions) -> dict[str, str]:
    """The options as flags of `deploy`. Webhooks' paths and variables' values are left out as secrets."""
    timing = dict(choices.timing)
    if "alert" in timing:
        contacts = read_contacts(" ".join(timing["alert"]))
        timing["alert"] = ", ".join(str(urlsplit(to).hostname) if is_webhook(to) else to for to in contacts)
    mounts = {**choices.fallback_mounts, **choices.mounts}
    environment = (
        f"{name} ({', '.join(value)})" if name == "env_vars" else name
        for name, value in choices.runtime_env.items()
    )
    flags = {
        **{_flag(name): str(value) for name, value in choices.options.items()},
        **{_timing_flag(name): str(value) for name, value in timing.items()},
        "mount": ", ".join(f"{source}={target}" for source, target in mounts.items()),
        "runtime-env": ", ".join(environment),
        "declare": ", ".join(choices.declares),
        "priority": "" if choices.priority is None else str(choices.priority),
    }
    return {name: text for name, text in flags.items() if text}


def _check_known(flag: str, names: Collection[str], known: Collection[str], what: str) -> None:
    for name in (each for each in names if each not in known):
        hint = did_you_mean(name[:100], known) or (f"; it has {', '.join(known)}" if known else "")
        raise InputError(f"{flag}: no earlier deployment of this app has left a {what} {name!r:.100}{hint}")


def _without(values: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


def _flag(name: str) -> str:
    return name.replace("_", "-")


def _timing_flag(name: str) -> str:
    """A processor has a `concurrency` too."""
    return "max-runs" if name == "concurrency" else _flag(name)
