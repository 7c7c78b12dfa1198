import os
from pathlib import Path

import pytest

pytest_plugins = ["tests.support.postgres", "tests.support.runs", "tests.support.gateway", "tests.support.s3"]

CORPUS = os.environ.get("OOZIE_CORPUS")


def pytest_configure(config):
    config.addinivalue_line("markers", "corpus: reads real Oozie apps from the folder in OOZIE_CORPUS")


def pytest_collection_modifyitems(config, items):
    if not CORPUS:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("corpus")])
        items[:] = [item for item in items if not item.get_closest_marker("corpus")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there hides a broken installation."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def corpus():
    return Path(CORPUS).resolve()
