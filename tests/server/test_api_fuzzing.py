"""schemathesis makes requests from the API's own description, on a league that has some of everything."""

import os
from contextlib import suppress

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

EXAMPLES = int(os.environ.get("MATCHYARD_FUZZ_EXAMPLES", 2))  # For each operation and mode
# A webhook would have the server call whatever address was made up, and revoking would lock the test out.
LEFT_OUT = {"POST /api/v1/webhooks", "DELETE /api/v1/tokens/{token_id}"}
CHECKS = [not_a_server_error, response_schema_conformance]


@pytest.mark.timeout(1200)
def test_no_request_causes_a_server_error(site):
    league, worker = (
        site.league(sparring=True, settings={"placing_games": 30, "exploit_cpu_s": 0}),
        site.worker(),
    )
    entrant, _ = site.enter(league, "ppo@1"), site.enter(league, "ppo@2")
    worker.place(league)
    real = {
        "league": league,
        "entrant_id": entrant.id,
        "match_id": next(site.admin.matches(league)).id,
        "worker_id": worker.id,
        "run": "ppo",
    }
    schema = schemathesis.openapi.from_dict(site.app.openapi())
    operations = [result.ok() for result in schema.get_all_operations()]

    for operation in (operation for operation in operations if operation.label not in LEFT_OUT):
        fuzz(site, operation.as_strategy(generation_mode=GenerationMode.POSITIVE), real)
        with suppress(Unsatisfiable):  # An operation that takes nothing cannot be sent anything wrong.
            fuzz(site, operation.as_strategy(generation_mode=GenerationMode.NEGATIVE), real)

    assert len(operations) > 40


def fuzz(site, cases, real):
    @settings(
        max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck), database=None
    )
    @given(cases)
    def send(case):
        if "wait_s" in (case.query or {}):
            case.query["wait_s"] = 0
        call(case)
        # Made-up names are mostly unknown, so the same request also goes to what exists.
        if known := {name: real[name] for name in case.path_parameters or () if name in real}:
            case.path_parameters |= known
            call(case)

    def call(case):
        case.call_and_validate(
            base_url=site.url, headers={"Authorization": f"Bearer {site.token}"}, checks=CHECKS
        )

    send()
