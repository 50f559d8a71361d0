import contextlib
import socket
from xml.etree import ElementTree

import httpx
import psutil
import pytest

from selftuned.api.dashboard_app import build_dashboard
from selftuned.base.errors import SelftuneError
from selftuned.dashboard import listener
from selftuned.dashboard.keys import TICKET_MINUTES, Keys
from selftuned.dashboard.listener import Listener, OpenRequest
from selftuned.evolve.evolve import EvolveRequest, evolve
from tests.dashboard.site import log_in


def open_site(bench, port=0):
    url = bench.runtime.part(Listener).open(OpenRequest(port=port), build_dashboard).url
    return url.split("/#/?ticket=")


@pytest.fixture
def site(bench):
    origin, ticket = open_site(bench)
    with httpx.Client(base_url=origin, trust_env=False) as client:
        token = client.post("/api/login", json={"ticket": ticket}).json()["token"]
        client.headers["authorization"] = f"Bearer {token}"
        yield client


def routes(bench):
    document = build_dashboard(bench.runtime, Keys(bench.clock)).openapi()
    return document, [(method, path) for path, methods in document["paths"].items() for method in methods]


def test_the_port_is_open_only_on_request_and_on_loopback(box):
    box.text("sync")
    daemon = psutil.Process(box.json("daemon", "status")["pid"])

    def listening():
        return [tuple(it.laddr) for it in daemon.net_connections("inet") if it.status == "LISTEN"]

    assert listening() == []
    with contextlib.closing(log_in(box)) as client:
        assert listening() == [("127.0.0.1", client.base_url.port)]
        assert client.get("/overview").status_code == 200
        assert box.json("dashboard", "--stop") == {"stopped": True}
        assert listening() == []
        assert "not open" in box.text("dashboard", "--stop")
        url = box.json("dashboard", "--no-open", "--port", client.base_url.port)["url"]
        assert client.get("/overview").status_code == 401
        token = client.headers["authorization"].removeprefix("Bearer ")
    stored = b"".join(path.read_bytes() for path in box.state.rglob("*") if path.is_file())
    assert token.encode() not in stored
    assert url.split("=")[1].encode() not in stored


def test_every_route_refuses_a_missing_or_wrong_token(bench, site):
    guarded = [(method, path) for method, path in routes(bench)[1] if path != "/api/login"]
    assert len(guarded) > 20
    del site.headers["authorization"]
    for method, path in guarded:
        for headers in ({}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer é".encode()}):
            assert site.request(method, path, headers=headers).status_code == 401, path
    assert site.get("//api/overview").status_code == 404


def test_a_foreign_origin_or_host_is_refused_even_with_the_token(bench, site):
    port = site.base_url.port
    for origin in ("https://example.com", "null", f"http://127.0.0.1:{port + 1}"):
        answer = site.post("/api/pause", headers={"origin": origin})
        assert (answer.status_code, answer.json()["error"]["code"]) == (403, "FOREIGN_ORIGIN")
    for path in ("/", "/api/overview"):
        assert site.get(path, headers={"host": f"example.com:{port}"}).json()["error"]["code"] == "FOREIGN_HOST"
    assert not bench.runtime.settings.loop.paused
    assert site.post("/api/pause", headers={"origin": f"http://127.0.0.1:{port}"}).status_code == 200
    assert bench.runtime.settings.loop.paused


def test_a_ticket_works_once_and_expires(bench, site):
    def redeem(ticket):
        return site.post("/api/login", json={"ticket": ticket})

    first, second = open_site(bench)[1], open_site(bench)[1]
    assert site.get("/api/overview", headers={"authorization": f"Bearer {first}"}).status_code == 401
    assert "set-cookie" not in redeem(first).raise_for_status().headers
    assert redeem(first).json()["error"]["code"] == "LINK_SPENT"
    bench.clock.advance(TICKET_MINUTES * 60 + 1)
    assert redeem(second).json()["error"]["code"] == "LINK_SPENT"


def test_no_route_takes_a_file_a_command_or_a_setting(bench, site):
    document, every = routes(bench)
    taken = set()
    for method, path in every:
        operation = document["paths"][path][method]
        taken |= {parameter["name"] for parameter in operation.get("parameters", [])}
        if body := operation.get("requestBody"):
            model = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            taken |= document["components"]["schemas"][model]["properties"].keys()
    ids = {"id", "job_id", "run_id", "prompt", "prompt_id", "proposal_id", "skill", "agent", "project", "ticket"}
    views = {"q", "page", "days", "sort", "show", "state", "status", "fate", "width", "seen", "prefer"}
    assert taken == ids | views | {"needed", "reason"}
    for path in ("/config", "/init", "/deploy", "/forget", "/hooks/claude_code", "/dashboard"):
        assert {site.post(prefix + path, json={}).status_code for prefix in ("", "/api")} <= {404, 405}
    elsewhere = bench.add_skill("private", "Not installed.", root="elsewhere")
    assert site.get("/api/skill", params={"skill": str(elsewhere)}).status_code == 404
    assert site.get("/%2e%2e/guard.py").status_code == 404
    assert site.post("/api/login", json={"ticket": "x" * 70_000}).status_code == 413


def test_every_answer_carries_the_policy(site):
    for path in ("/", "/kit/dom.js", "/api/overview", "/missing"):
        policy = site.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
    assert site.get("/api/overview").headers["cache-control"] == "no-store"


def test_a_busy_default_port_gives_way_and_a_chosen_one_is_an_error(bench, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        busy = other.getsockname()[1]
        monkeypatch.setattr(listener, "DEFAULT_PORT", busy)
        origin, _ = open_site(bench, port=None)
        assert origin != f"http://127.0.0.1:{busy}"
        with pytest.raises(SelftuneError, match=f"Port {busy} cannot be opened: Address already in use"):
            open_site(bench, busy)
    assert open_site(bench, port=None)[0] == origin
    assert httpx.get(origin, trust_env=False).status_code == 200


def test_a_badge_shows_the_rate_or_says_that_there_is_no_data(box):
    box.add_skill("pptx", "Create PowerPoint slide decks.")
    box.add_skill("pdf", "Extract tables from PDF files.")
    box.add_session([("make slides on sales", "pptx")])
    for topic in ("hiring", "pricing"):
        box.add_session([(f"make slides on {topic}", "pptx")])
    box.text("sync")
    box.text("misses", "--all")
    box.text("badge", "--skill", "pptx", "--output", "badge.svg")
    assert ElementTree.parse(box.project / "badge.svg").findtext("{*}title") == "skill health: fires on 100%"
    markdown = box.text("badge", "--skill", "pdf", "--format", "markdown")
    assert markdown == "![pdf skill health: no data](https://img.shields.io/badge/skill%20health-no%20data-6e7781)\n"
    assert box.error("badge", "--skill", "pdf", "--output", "nowhere/badge.svg")["code"] == "WRITE_FAILED"


def test_evolve_names_the_dashboard_only_while_it_is_open(bench):
    bench.add_skill("pptx", "Slides.")
    origin, _ = open_site(bench)
    assert evolve(bench.work(), EvolveRequest(skill="pptx")).dashboard_url == f"{origin}/#/skills"
    bench.runtime.part(Listener).close()
    assert evolve(bench.work(), EvolveRequest(skill="pptx")).dashboard_url is None
