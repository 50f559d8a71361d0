import importlib.util
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from selftuned.base.bundled import bundled
from selftuned.base.clock import DAY
from selftuned.base.errors import SelftuneError
from selftuned.base.text import digest
from selftuned.dashboard.guard import SECURITY_HEADERS
from selftuned.team.hub import command
from selftuned.team.hub.app import UPLOAD_COST
from selftuned.team.hub.database import HubDatabase
from selftuned.team.hub.members import ALLOWANCE
from selftuned.team.hub.receiving import MAX_MACHINES
from selftuned.team.hub.serving import check_transport
from selftuned.team.protocol import MAX_BODY
from tests.team.hubs import MACHINE, payload, together

OTHER = "b" * 24


@pytest.fixture
def ann(hub):
    return hub.add("ann")


def test_versions_add_up_across_members_and_show_which_proved_out(hub, ann):
    old = payload(triggers=2, causes={"wording": 5, "disabled": 4}, days_ago=10, current=False)
    hub.put(ann, together(old, payload(text="Better.", triggers=9, causes={"sibling": 1}, outcome="stable")))
    worse = payload(text="Worse.", causes={"wording": 3}, outcome="regressed", current=False, days_ago=1)
    hub.put(hub.add("ben"), together(worse, payload(text="Better.", triggers=6, outcome="watching")))
    story = hub.call(ann, "GET", f"/skills/{digest('pptx')}").json()
    fields = ("description", "triggers", "chances", "in_use_by", "standing")
    assert [tuple(row[it] for it in fields) for row in story["versions"]] == [
        ("Better.", 15, 16, 2, "proved"),
        ("Makes slides.", 2, 7, 0, None),
        ("Worse.", 0, 3, 0, "failed"),
    ]
    assert list(story["skill"]["causes"].items()) == [("wording", 8), ("disabled", 4), ("sibling", 1)]
    assert [hub.totals(ann, days=days)["triggers"] for days in (10, 11)] == [15, 17]
    hub.put(hub.add("cy"), payload(text="Better.", outcome="rolled_back"))
    assert hub.call(ann, "GET", f"/skills/{digest('pptx')}").json()["versions"][0]["standing"] == "mixed"


def test_machines_of_one_member_add_up_but_moved_history_counts_once(hub, ann):
    hub.put(ann, payload(triggers=3, days_ago=2, outcome="stable"))
    hub.put(ann, payload(triggers=4, mark="elsewhere"), OTHER)
    assert (hub.totals(ann)["triggers"], hub.totals(ann)["members"]) == (7, 1)
    imported = together(payload(triggers=3, days_ago=2, outcome="stable"), payload(triggers=4, mark="elsewhere"))
    hub.put(ann, imported, OTHER)
    assert (hub.totals(ann)["triggers"], hub.totals(ann)["outcomes"]) == (7, {"stable": 1})


def test_repeats_at_the_same_moment_count_once(hub, ann):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: hub.put(ann, payload(triggers=5)).status_code, range(6)))
    assert (answers, hub.totals(ann)["triggers"]) == ([200] * 6, 5)


def test_every_route_needs_a_token_and_every_answer_has_the_dashboards_policy(hub, ann):
    hub.put(ann, payload(triggers=1))
    hub.revoke("ann")
    routes = [("GET", path) for path in ("/me", "/members", "/skills", f"/skills/{digest('pptx')}")]
    routes += [(method, f"/machines/{MACHINE}") for method in ("PUT", "DELETE")]
    answers = [hub.call(token, *route) for token in (ann, "none", "None") for route in routes]
    assert {(answer.status_code, answer.json()["error"]["code"]) for answer in answers} == {(401, "LOCKED")}
    for answer in (answers[0], httpx.get(hub.url, trust_env=False)):
        assert SECURITY_HEADERS.items() <= dict(answer.headers).items()


def test_a_new_token_keeps_the_counts_and_erasing_drops_them(hub, ann):
    hub.put(ann, payload(triggers=2))
    hub.revoke("Ann")
    again = hub.add("ann")
    assert (hub.totals(again)["triggers"], hub.put(ann, payload()).status_code) == (2, 401)
    assert again[6:].encode() not in hub.path.read_bytes()
    hub.revoke("ann", erase=True)
    assert hub.totals(hub.add("ben"))["skills"] == []
    assert sqlite3.connect(hub.path).execute("SELECT count(*) FROM hub_counts").fetchone() == (0,)


@pytest.mark.parametrize(
    "bad",
    [
        payload() | {"member": "ben"},
        payload() | {"format": 2},
        payload(triggers=-1),
        payload(triggers=2**40),
        payload(causes={"some prompt": 1}),
        payload(text="a\0b"),
        payload(name="n" * 201),
        [],
    ],
)
def test_a_bad_payload_is_refused_and_the_last_one_stays(hub, ann, bad):
    hub.put(ann, payload(triggers=2))
    assert (hub.put(ann, bad).status_code, hub.totals(ann)["triggers"]) == (422, 2)


def test_bodies_are_limited_whether_or_not_they_state_a_length(hub, ann):
    for content in (b" " * (MAX_BODY + 1), iter([b" " * MAX_BODY, b" "])):
        assert hub.call(ann, "PUT", f"/machines/{MACHINE}", content=content).status_code == 413
    assert hub.call(ann, "PUT", f"/machines/{MACHINE}", content=b"[" * 100_000).status_code == 422


def test_rates_and_machines_are_limited_for_each_member_and_silent_machines_go(hub, ann):
    hub.clock.advance(60 - hub.clock() % 60)
    answers = [hub.put(ann, payload(triggers=1, mark=str(n)), f"{n:024}") for n in range(ALLOWANCE // UPLOAD_COST + 1)]
    assert [answer.status_code for answer in answers] == [200] * MAX_MACHINES + [429]
    assert hub.totals(hub.add("ben"))["triggers"] == MAX_MACHINES
    hub.clock.advance(60)
    assert hub.put(ann, payload()).json()["error"]["code"] == "TOO_MANY_MACHINES"
    hub.clock.advance(91 * DAY)
    assert hub.totals(ann)["skills"] == []
    assert hub.put(ann, payload()).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_off_loopback_the_hub_needs_a_certificate(host):
    with pytest.raises(SelftuneError, match="Without a certificate"):
        check_transport(host, None, None)


def test_a_newer_database_is_left_alone(tmp_path):
    HubDatabase(str(tmp_path / "hub.db")).close()
    with sqlite3.connect(tmp_path / "hub.db") as connection:
        connection.execute("INSERT INTO hub_schema VALUES (99)")
    with pytest.raises(SelftuneError, match="newer selftune"):
        HubDatabase(f"sqlite:///{tmp_path}/hub.db")


def test_administration_explains_itself(tmp_path, capsys, monkeypatch):
    def say(*words):
        code = command.run([*words])
        printed = capsys.readouterr()
        assert bool(printed.err) == bool(code)
        return printed.out + printed.err

    assert "needs a database" in say("list")
    monkeypatch.setenv(command.DATABASE_VARIABLE, str(tmp_path / "hub.db"))
    assert "no members yet" in say("list")
    assert "sthub_" in say("add", "Zoë")
    assert "already a member" in say("add", "zoë")
    assert "cannot be used" in say("add", "<b>")
    assert "no member ben" in say("revoke", "ben")
    assert "no longer works" in say("revoke", "zoë")
    assert say("list").split()[-4:] == ["zoë", "revoked", "0", "never"]
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install '.[hub]'" in say("list", "--database", f"postgres:///hub?host={tmp_path}")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_accepts_the_unit():
    unit = bundled("deploy/selftune-hub.service")
    done = subprocess.run(["systemd-analyze", "verify", unit], text=True, capture_output=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if unit.name in line]) == (0, [])
