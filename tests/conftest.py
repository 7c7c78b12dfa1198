import gc
import os
from pathlib import Path

import pytest

pytest_plugins = [
    "tests.support.schedule_fixtures",
    "tests.support.postgres",
    "tests.support.ray_mark",
    "tests.support.runs",
    "tests.support.stores",
    "tests.support.gateway",
    "tests.support.s3",
    "tests.support.hive",
    "tests.support.webhook",
]

CORPUS = os.environ.get("OOZIE_CORPUS")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Also run the tests marked slow.")


def pytest_configure(config):
    config.addinivalue_line("markers", "ray: runs work on Ray")
    config.addinivalue_line("markers", "slow: starts a Ray of its own, a server, or many other processes")
    config.addinivalue_line("markers", "corpus: reads real Oozie apps from the folder in OOZIE_CORPUS")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    # Files that share a gateway, or the workers of one snapshot, go to one process.
    served = {item.path for item in items if "gateway" in item.fixturenames}
    for item in items:
        if "gateway" in item.fixturenames:
            item.add_marker(pytest.mark.ray)
        if _needs_a_server(item):
            item.add_marker(pytest.mark.slow)
        group = "fanout" if item.path.parent.name == "fanout" else item.path.stem
        item.add_marker(pytest.mark.xdist_group("gateway" if item.path in served else group))
    if not CORPUS:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("corpus")])
        items[:] = [item for item in items if not item.get_closest_marker("corpus")]


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all that the tests have imported.


def _needs_a_server(item):
    params = item.callspec.params.values() if hasattr(item, "callspec") else ()
    names = {*item.fixturenames, *(each for each in params if isinstance(each, str))}
    return not names.isdisjoint({"postgres", "postgresql", "s3_environment", "s3"})


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--all"):
        pytest.skip("slow: add --all")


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
