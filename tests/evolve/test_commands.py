import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from selftuned.skills.frontmatter import read_skill
from tests.evolve.scene import MISSES, TRIGGERS, VAGUE, set_scene
from tests.programs import claude_code


def test_a_terminal_session_from_eval_set_to_rollback(box, model_server):
    path = set_scene(box)
    original = path.read_bytes()
    box.text("config", "set", "models.url", f"{model_server.url}/v1")
    box.text("config", "set", "models.backend", "openai")
    assert "Did you mean pptx?" in box.error("evolve", "--skill", "ppt")["suggestion"]
    box.text("sync")
    assert "Wrote" in box.text("eval", "generate", "--skill", "pptx", "--out", "set.json")
    assert MISSES[0] in {entry["query"] for entry in json.loads((box.project / "set.json").read_text())}
    shown = box.text("evolve", "--skill", "pptx", "--eval-set", "set.json", "--dry-run")
    assert all(part in shown for part in ("+description:", "implicit", "dry run", "model calls"))
    model_server.fail(500)
    failed = box.run("evolve", "--skill", "pptx", "--candidates", "2", "--json")
    assert (failed.returncode, json.loads(failed.stdout)["outcome"]) == (1, "not_measured")
    model_server.recover()
    report = box.json("evolve", "--skill-path", path.parent)
    fields = "skill deployed reason before after net_change improved regressions new_passes confidence llm_calls"
    assert {*fields.split(), "elapsed_s", "proposal_id", "rationale"} <= set(report)
    assert (report["deployed"], path.read_bytes() != original) == (True, True)
    assert box.json("evolve", "rollback", "--skill", "pptx")["rolledBack"]
    assert path.read_bytes() == original
    kept = Path(box.json("eval", "generate", "--skill", "pptx")["path"])
    box.text("forget", "--before", datetime.fromtimestamp(box.clock() - 60 * 3600, UTC).isoformat())
    assert (MISSES[0] in kept.read_text(), TRIGGERS[0] in kept.read_text()) == (False, True)


@pytest.mark.agent
def test_the_real_claude_proves_a_rewrite_and_leaves_no_session(box, model_server):
    box.env = claude_code.environment(box.home, model_server.url)
    path = set_scene(box)
    sessions = box.json("sync")["sources"]["claude"]["scanned"]
    report = box.json("evolve", "--skill", "pptx", "--candidates", "1", "--max-calls", "50")
    assert (report["outcome"], report["validation_mode"]) == ("deployed", "replay"), report["reason"]
    assert report["llm_calls"] <= 50
    assert read_skill(path.read_bytes()).description == report["description_after"]
    replays = [request.listing for request in model_server.requests if "pptx" in request.listing]
    assert {listing["pptx"] for listing in replays} == {VAGUE, report["description_after"]}
    assert all("xlsx" in listing for listing in replays)
    assert box.json("sync")["sources"]["claude"]["scanned"] == sessions
