"""The triggers that are taken ahead of the route. No Ray runs."""

from contextlib import closing
from unittest.mock import Mock

import pytest
from fastapi.testclient import TestClient

from rayflow.gateway.app import create_app
from rayflow.gateway.lifecycle import Gateway
from rayflow.model.package import Package
from rayflow.settings import Settings
from rayflow.store.database import StoreUnavailableError
from rayflow.submission import intake
from rayflow.submission.requests import Deployment
from tests.support.gateway import workflow

PATH = "/api/v1/apps/app/runs"


@pytest.fixture
def warm(tmp_path, monkeypatch):
    """A client whose first trigger has been taken, and a mock that sees each one that reaches the route."""
    gateway = Gateway(Settings(home=tmp_path), "http://localhost")
    with closing(gateway.client) as client, closing(gateway.intake):
        snapshot = client.upload({"workflow.xml": workflow("<fs/>")["workflow.xml"].encode()})
        client.add_version("app", Package(snapshot), Deployment())
        token = client.create_token("ada", "admin", None)["token"]
        http = TestClient(create_app(gateway), headers={"Authorization": f"Bearer {token}"})
        http.post(PATH).raise_for_status()
        monkeypatch.setattr(gateway.intake, "trigger", routed := Mock(wraps=gateway.intake.trigger))
        yield http, routed


def test_a_second_trigger_is_taken_ahead_of_the_route_and_counted_as_its(warm):
    http, routed = warm
    assert http.post(PATH).status_code == 201
    routed.assert_not_called()
    assert 'seconds_count{route="trigger_app",status="201"} 2.0' in http.get("/metrics").text


def test_a_commit_whose_fate_is_unknown_is_not_tried_again(warm, monkeypatch):
    http, routed = warm
    monkeypatch.setattr(intake, "_write", write := Mock(side_effect=StoreUnavailableError("it is away")))
    answer = http.post(PATH)
    assert (answer.status_code, answer.json()["error"]["message"]) == (503, "it is away")
    assert (write.call_count, routed.call_count) == (1, 0)
