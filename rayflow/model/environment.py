"""The environment that a program inherits from rayflow."""

import os

from rayflow.model.secret_detection import URL_PASSWORD

_OWN_SECRETS = (
    "RAYFLOW_TOKEN",
    "RAYFLOW_DATABASE_URL",
    "RAYFLOW_SECRET_KEY",
    "RAYFLOW_SITE",
    "RAYFLOW_STORAGE_URL",
    "RAYFLOW_WEBHDFS_TOKEN",
    "RAY_AUTH_TOKEN",
    "RAY_JOB_CONFIG_JSON_ENV_VAR",
    "RAY_JOB_HEADERS",
    "RAY_REDIS_PASSWORD",
)


def inherited_variables() -> dict[str, str]:
    """This process's own, less rayflow's and Ray's secrets."""
    return {name: value for name, value in os.environ.items() if not _is_own_secret(name.upper(), value)}


def _is_own_secret(name: str, value: str) -> bool:
    return name.startswith(_OWN_SECRETS) or (name.startswith("RAYFLOW_") and bool(URL_PASSWORD.search(value)))
