"""Requests made from the OpenAPI document, valid or not: none is a server error, and each answer fits it."""

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.caps import capped, seeded
from tests.support.gateway import workflow

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
# Two would take from the other tests what they share. Damaged archives have a test of their own.
SPARED = ("POST /api/v1/purge", "DELETE /api/v1/tokens/{name}", "POST /api/v1/uploads")


@pytest.mark.filterwarnings("ignore")
def test_the_api_keeps_to_its_document(gateway):
    app = gateway.deployed(workflow("<fs/>"), schedule={"at": "2099-01-01"})
    own = {"name": app, "run_id": gateway.ended(gateway.trigger(app))["id"]}
    document = gateway.http.get("/openapi.json").json()
    del document["security"]  # The token is given, not made up.
    schema = schemathesis.openapi.from_dict(document)
    operations = [each.ok() for each in schema.get_all_operations() if each.ok().label not in SPARED]
    statuses = set()
    for operation in sorted(operations, key=lambda each: each.method.upper() == "DELETE"):
        cases = operation.as_strategy()
        if operation.body:
            cases |= operation.as_strategy(GenerationMode.NEGATIVE)

        @settings(seeded(8 if operation.body else 3), phases=[Phase.generate])
        @given(cases)
        @capped(gateway.process.pid)
        def check(case):
            case.path_parameters = {
                name: own.get(name, value) for name, value in case.path_parameters.items()
            }
            headers = {"Authorization": f"Bearer {gateway.token}"}
            statuses.add(case.call_and_validate(gateway.url, headers=headers, checks=CHECKS).status_code)

        check()
    assert statuses >= {200, 201, 204, 400, 404, 422}
