import json

import pytest
from sqlalchemy import insert, select, update

from selftuned.base.clock import DAY
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.loop.activation.hook import Activation
from selftuned.loop.activation.rules import DEFAULTS, read_rules
from selftuned.loop.hooks import answer_hook
from selftuned.release.deploy import DeployRequest, deploy
from selftuned.release.proposals import record
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.release.state import Releases
from selftuned.reports.sessions import SessionsRequest, list_sessions
from selftuned.setup.doctor import doctor
from selftuned.store.tables.detection import findings
from selftuned.store.tables.grades import grades
from selftuned.store.tables.releases import proposals
from selftuned.store.tables.timeline import prompts
from tests.box import eventually

LOOP_ON = {"loop.autonomy": True, "models.command": ["true"], "models.backend": "command"}


def said(bench, session="s", refresh=True):
    if refresh:
        bench.runtime.part(Activation).refresh()
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": "go on"}
    reply = json.loads(
        answer_hook(bench.runtime, "claude_code", json.dumps(event).encode(), "auto-activate").body or "{}"
    )
    assert reply.keys() <= {"systemMessage"}  # nothing for the model
    return reply.get("systemMessage", "")


def plant(bench, count=3, **finding):
    """A session whose prompts each needed pptx."""
    bench.add_skill("pptx", "Slides.")
    bench.add_session([f"deck {number}" for number in range(count)], session="s", hours_ago=0.1)
    bench.sync()
    skill = find_skill(bench.runtime, SkillChoice(skill="pptx"))
    row = {"type": "implicit", "loaded": "", "score": 1, "suspect": True, "cause": "wording", **finding}
    with bench.runtime.db.write() as connection:
        keys = [{"prompt_id": it.id, "skill_id": skill.id, "at": it.at} for it in connection.execute(select(prompts))]
        connection.execute(insert(findings), [row | key for key in keys])
    return keys


def write_rules(bench, *rules):
    (bench.state / "activation-rules.json").write_text(json.dumps({"rules": rules}))


def test_each_rule_speaks_once_and_a_skill_is_not_brought_up_again_for_a_week(bench):
    plant(bench, label=True)
    assert "0 of the 3 prompts" in said(bench)
    assert "`selftune last`" in said(bench)
    bench.restart()
    bench.runtime.part(Catalogue).refresh()
    assert said(bench) == said(bench, "another") == ""
    bench.clock.advance(8 * DAY)
    assert said(bench, "later").endswith("no rewrite was tried lately. Run `selftune evolve --skill pptx`.")
    assert said(bench, "later") == said(bench, "later still") == ""


@pytest.mark.parametrize("finding", [{"count": 2}, {"label": False}, {"suspect": False}, {"cause": "manual_only"}])
def test_thin_evidence_says_nothing(bench, finding):
    plant(bench, **finding)
    assert said(bench) == ""


@pytest.mark.parametrize(("cause", "spoken"), [("wording", False), ("broken", True)])
def test_what_the_loop_will_handle_is_left_to_it(bench, cause, spoken):
    plant(bench, label=True, cause=cause)
    bench.configure(LOOP_ON)
    assert bool(said(bench)) == spoken


def test_poor_grades_lower_the_pass_rate(bench):
    keys = plant(bench, loaded="description", cause="")
    assert said(bench) == ""
    with bench.runtime.db.write() as connection:
        connection.execute(insert(grades), [key | {"quality": 0.2} for key in keys[:2]])
    assert said(bench).endswith("Run `selftune grade --skill pptx`.")


def test_a_regression_that_nothing_will_undo_is_pointed_out(bench):
    bench.add_skill("pptx", "Slides.")
    deploy(bench.work(), DeployRequest(skill="pptx", description="Decks."))
    with bench.runtime.db.write() as connection:
        connection.execute(update(proposals).values(watch={"verdict": "regressed", "final": True, "summary": ""}))
    bench.runtime.part(Releases).announce()
    assert "`selftune evolve rollback --skill pptx`" in said(bench)
    assert said(bench) == ""


def test_the_users_file_turns_a_rule_off_and_moves_a_threshold(bench):
    plant(bench)
    write_rules(bench, {"id": "stale-evolution", "enabled": False}, {"id": "post-session-diagnostic", "threshold": 3})
    assert said(bench) == ""
    write_rules(bench, {"id": "stale-evolution", "enabled": False})
    assert "3 prompts" in said(bench)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_copy_of_the_defaults_saved_on_windows_changes_nothing(bench, encoding):
    defaults = read_rules(bench.state)
    (bench.state / "activation-rules.json").write_text(DEFAULTS.read_text(), encoding, newline="\r\n")
    assert read_rules(bench.state) == defaults


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"rules": [],\n}', "line"),
        ("[]", "list named"),
        ('{"rules": [{"id": "stale"}]}', "stale-evolution"),
        ('{"rules": [{"id": "stale-evolution", "enable": false}]}', "rules.0.enable"),
        ('{"rules": [{"id": "grading-threshold-breach", "threshold": 60}]}', "0.6"),
    ],
)
def test_a_bad_file_is_reported_by_doctor_and_breaks_no_hook(bench, text, cause):
    plant(bench)
    (bench.state / "activation-rules.json").write_text(text)
    assert said(bench) == ""
    assert any(cause in check.message for check in doctor(bench.runtime).checks if "activation" in check.name)


def test_the_loops_changes_are_announced_once_across_restarts_and_the_users_own_never(bench):
    for name in ("pptx", "pdf"):
        bench.add_skill(name, "Files.")
    deploy(bench.work(), DeployRequest(skill="pdf", description="Documents."))
    assert said(bench) == ""
    deploy(bench.work(unattended=True), DeployRequest(skill="pptx", description="Decks."))
    bench.restart()
    bench.runtime.part(Activation).refresh()
    cline = {"moment": "prompt", "session": "c", "cwd": "/", "said": {"id": "1", "text": "hello there"}}
    assert answer_hook(bench.runtime, "cline", json.dumps(cline).encode()).body == b""  # it could not show the line
    assert said(bench) == "selftune: Rewrote the description of pptx. See `selftune review --skill pptx`."
    bench.restart()
    assert said(bench, "another") == ""
    rollback(bench.work(unattended=True), RollbackRequest(skill="pptx"))
    line = eventually(lambda: said(bench, refresh=False))  # the rollback itself wakes the chore
    assert line == "selftune: Rolled back a change to pptx. See `selftune history --skill pptx`."


def test_a_change_that_waits_for_approval_is_told_once(bench):
    path = bench.add_skill("pptx", "Files.", "Open it.")
    skill, before = find_skill(bench.runtime, SkillChoice(skill="pptx")), path.read_bytes()
    change = {"before": before, "after": before + b"Save it.", "kind": "body", "origin": "evolve"}
    record(bench.runtime, skill, **change, rationale="", evidence={})
    assert said(bench) == "selftune: A proven change waits for you: pptx. See `selftune proposals`."
    assert said(bench, "another") == ""


def test_sessions_count_queries_triggers_and_misses(bench):
    plant(bench)
    bench.add_session([("slides please", "pptx")], session="s")
    bench.sync()
    (session,) = list_sessions(bench.runtime, SessionsRequest()).sessions
    assert (session.query_count, session.trigger_count, session.miss_count) == (4, 1, 3)


@pytest.mark.parametrize("entrypoint", ["sdk-cli", "cli"])
def test_news_that_a_headless_run_got_is_told_again(bench, entrypoint):
    bench.add_skill("pptx", "Files.")
    deploy(bench.work(unattended=True), DeployRequest(skill="pptx", description="Decks."))
    line = said(bench, "script")
    path = bench.add_session(["go on"], session="script")
    path.write_text(path.read_text().replace('"cwd"', f'"entrypoint": "{entrypoint}", "cwd"'))
    bench.restart()
    bench.sync()
    assert "Rewrote" in line
    assert [said(bench, it) for it in ("script", "mine", "mine")] == ["", line * (entrypoint == "sdk-cli"), ""]
