"""Generated requests, valid and not: none is an internal error, and each answer is as the OpenAPI document says.

Generated text never becomes a path, a program or a host: such fields are taken out of the document, and such routes are
left out. A text field that is new to the API must be named in PLACES or FREE_TEXT before anything is tried.
"""

import collections
import copy

import hypothesis
import pytest
import schemathesis
from schemathesis.specs.openapi import checks

from selftuned.api.app import Api
from selftuned.release.deploy import DeployRequest, deploy
from tests.faults.mutation import DEPTHS
from tests.loop import topics

LEFT_OUT = ("/init", "/uninstall", "/agents", "/config", "/service", "/export", "/import", "/team", "/dashboard")
LEFT_OUT += ("/create", "/publish")  # a name becomes a folder
PLACES = {"cwd", "skill_path", "project", "output", "eval_set", "tests", "evals_json", "model"}
FREE_TEXT = {"skill", "agent", "only", "skip", "session", "session_id", "eval_id", "search", "prompt", "expectations"}
FREE_TEXT |= {"workflow", "proposal_id", "reason", "description", "prefer", "since", "before"}
CHECKS = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]


def is_text(schema):
    inner = [*schema.get("anyOf", []), *filter(None, [schema.get("items")])]
    return (schema.get("type") == "string" and "enum" not in schema) or any(map(is_text, inner))


def without_places(document):
    document = copy.deepcopy(document)
    document["paths"] = {path: it for path, it in document["paths"].items() if not path.startswith(LEFT_OUT)}
    for operation in (it for methods in document["paths"].values() for it in methods.values()):
        operation["parameters"] = [it for it in operation.get("parameters", []) if it["name"] not in PLACES]
        fields = {it["name"]: it["schema"] for it in operation["parameters"]}
        if body := operation.get("requestBody"):
            model = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            properties = document["components"]["schemas"][model]["properties"]
            for name in PLACES:
                properties.pop(name, None)
            fields |= properties
        operation["x-takes-skill"] = "skill" in fields
        assert {name for name, schema in fields.items() if is_text(schema)} <= FREE_TEXT
    return document


@pytest.fixture
def api(bench, model_server):
    bench.configure({"models.url": f"{model_server.url}/v1", "models.backend": "openai"})
    for name in "pptx", "xlsx":
        bench.add_skill(name, topics.vague(name), topics.body(name))
    for hours, prompt in enumerate(topics.prompts("pptx", 3), start=2):
        bench.add_session([(prompt, "pptx"), ("now a sheet", "xlsx"), prompt], hours_ago=hours)
    bench.sync()
    deploy(bench.work(), DeployRequest(skill="pptx", description=topics.clear("pptx")))
    return Api(bench.runtime)


def try_operation(operation, mode, examples, statuses):
    takes_skill = operation.definition.raw["x-takes-skill"]

    @hypothesis.given(operation.as_strategy(generation_mode=mode), hypothesis.strategies.booleans())
    @hypothesis.settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    def attempt(case, as_is):
        for fields in (it for it in (case.query, case.body) if isinstance(it, dict)):
            for name in PLACES & fields.keys():
                del fields[name]
            if takes_skill and not as_is:  # or few would get past the look-up
                fields["skill"] = "pptx"
        response = case.call(headers={"prefer": ""})
        assert response.status_code < 500, response.text
        statuses[response.status_code] += 1
        case.validate_response(response, checks=CHECKS)

    attempt()


@DEPTHS
def test_every_route(api, depth):
    schema = schemathesis.openapi.from_dict(without_places(api.openapi()))
    schema.app, statuses = api, collections.Counter()
    for operation in (found.ok() for found in schema.get_all_operations()):
        for mode in schemathesis.GenerationMode:
            try:
                try_operation(operation, mode, 3 * depth, statuses)
            except hypothesis.errors.Unsatisfiable:  # a route without input has no invalid request
                assert mode == schemathesis.GenerationMode.NEGATIVE
    print(statuses)
    assert min(statuses[200], statuses[422]) > 40
