"""Ray's runtime environments, as an app or a step may have one."""

import re
from collections.abc import Mapping
from typing import Any

from rayflow.model.errors import InputError, did_you_mean

_KEYS = ("pip", "uv", "conda", "env_vars", "image_uri", "py_executable", "config")
_RAYFLOW_REQUIREMENT = re.compile(r"""['"]rayflow\s*(['"\[<>=!~;])""", re.IGNORECASE)
_INSTALLERS = ("pip", "uv", "conda")


def checked(runtime_env: Any) -> Mapping[str, Any]:
    if not isinstance(runtime_env, Mapping):
        raise InputError(
            f"a runtime environment is a dict, like {{'pip': ['pendulum']}}, not {runtime_env!r:.60}"
        )
    for key, value in runtime_env.items():
        if key not in _KEYS:
            raise InputError(
                f"a runtime environment may have {', '.join(_KEYS)}, not {key!r}{did_you_mean(key, _KEYS)}"
            )
        if key in _INSTALLERS and _RAYFLOW_REQUIREMENT.search(repr(value)):
            raise InputError("leave rayflow out of the runtime environment: that name is another's on PyPI")
        if key in ("pip", "uv") and isinstance(value, str):
            raise InputError(f"the runtime environment's {key} must list the packages, not name a file")
    variables = runtime_env.get("env_vars", {})
    if not (isinstance(variables, dict) and all(isinstance(each, str) for each in variables.values())):
        raise InputError("the runtime environment's env_vars must map names to texts")
    return runtime_env


def merged(of_app: Mapping[str, Any], own: Mapping[str, Any]) -> Mapping[str, Any]:
    """A step's variables add to its app's. Its packages take the place of the app's."""
    if not own:
        return of_app
    has_packages = not own.keys().isdisjoint(_INSTALLERS)
    kept = {key: value for key, value in of_app.items() if not (has_packages and key in _INSTALLERS)}
    return {**kept, **own, "env_vars": {**of_app.get("env_vars", {}), **own.get("env_vars", {})}}
