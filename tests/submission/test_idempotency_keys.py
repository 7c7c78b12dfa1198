"""Idempotency keys where requests meet: in one commit, on two gateways, and after an upgrade. No Ray runs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Barrier, Event

import pytest

from rayflow.client.local import LocalClient
from rayflow.model.errors import ConflictError
from rayflow.model.package import Package
from rayflow.scheduler.scheduler import Scope
from rayflow.settings import Settings
from rayflow.store import tokens
from rayflow.submission.intake import Intake, Trigger
from rayflow.submission.requests import Deployment
from tests.support.gateway import workflow


@pytest.fixture
def gateways(database_url, tmp_path):
    """Gives the intake of one more, and a maker of triggers for the app that they share."""
    settings = Settings(home=tmp_path, database_url=database_url)
    with ExitStack() as stack:

        def another(on_runs=lambda: None):
            local_client = stack.enter_context(closing(LocalClient(settings, Scope.STORE)))
            return stack.enter_context(
                closing(Intake(local_client.scheduler.resolver, on_runs, lambda: None))
            )

        local_client = stack.enter_context(closing(LocalClient(settings, Scope.STORE)))
        snapshot = local_client.upload({"workflow.xml": workflow("<fs/>")["workflow.xml"].encode()})
        local_client.add_version("app", Package(snapshot), Deployment())
        token = local_client.create_token("ada", "admin", None)["token"]
        with local_client.store.database.read() as connection:
            ada = tokens.check(connection, token)
        yield another, lambda day, key: Trigger("app", ada, {"day": day}, key=key)


def test_in_one_commit_the_first_request_has_the_key(gateways):
    (another, trigger), paused, go_on = gateways, Event(), Event()
    intake = another(lambda: (paused.set(), go_on.wait()))
    intake.trigger(trigger("0", None))
    paused.wait()
    first, other, repeat, apart = (
        intake.trigger_from_cache(trigger(day, key))
        for day, key in [("1", "k"), ("2", "k"), ("1", "k"), ("2", "j")]
    )
    go_on.set()
    assert (first.result()[1], repeat.result()[1], apart.result()[1]) == (True, False, True)
    assert repeat.result()[0]["id"] == first.result()[0]["id"]
    assert isinstance(other.exception(), ConflictError)


def test_of_two_gateways_that_race_with_different_requests_one_is_refused(gateways):
    (another, trigger), together = gateways, Barrier(2)

    def race(intake, day):
        won = set()
        for key in map(str, range(10)):
            together.wait(60)
            try:
                assert intake.trigger(trigger(day, key))[1]
                won.add(key)
            except ConflictError:
                pass
        return won

    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(race, [another(), another()], "12")
    assert sorted([*one, *other]) == list("0123456789")
