import json

from tests.box import eventually
from tests.release.story import BAD, GOOD, User


def test_a_terminal_session_with_a_rollback_by_the_daemon(box):
    path, user = box.add_skill("pptx", "Makes slide decks and PowerPoint presentations."), User(box)
    first = path.read_bytes()
    assert "pptx" in box.error("deploy", "--skill", "ppt", "--description", GOOD)["suggestion"]
    assert f"+description: {GOOD}" in box.text("deploy", "--skill", "pptx", "--description", GOOD)
    good = path.read_bytes()
    assert json.loads(box.text("watch", "--skill", "pptx"))["verdict"] == "not_enough_data"
    user.asks(8, fired=True)
    box.text("config", "set", "loop.autonomy", "true")
    bad = box.json("deploy", "--skill-path", path, "--description", BAD)["proposal_id"]
    user.asks(10, fired=False)
    eventually(lambda: "rolled back (by the loop)" in box.text("history", "--skill", "pptx"))
    assert path.read_bytes() == good
    assert "from 100% to 0%" in box.text("proposals", "show", bad)
    assert [it["state"] for it in box.json("proposals", "--all")["proposals"]] == ["rolled_back", "deployed"]
    assert box.error("proposals", "approve", bad)["code"] == "NOT_WAITING"
    assert len(box.json("proposals", "--all", "list")["proposals"]) == 2
    assert "The loop rolled back a deploy of pptx" in box.text("status")
    assert box.json("rollback", "--skill", "pptx")["restoredDescription"].startswith("Makes slide decks")
    assert path.read_bytes() == first
    assert box.run("rollback", "--skill", "pptx").returncode == 1
    assert (box.state / "memory/context.md").read_text().count("pptx: rolled-back") == 2
