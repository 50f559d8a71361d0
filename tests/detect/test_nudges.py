import json

import pytest

from selftuned.detect import evidence
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.loop.hooks import answer_hook
from tests.detect.scene import CODING, SLIDES, TABLES, examine, install, skill

ALIKE = "create a PowerPoint deck on hiring, with speaker notes"


@pytest.fixture(autouse=True)
def corrected(bench):
    install(bench)
    return bench.add_session([TABLES, SLIDES, "you should have used pptx"], hours_ago=1)


def nudge(bench, prompt, session="live"):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(bench.project), "prompt": prompt}
    return answer_hook(bench.runtime, "claude_code", json.dumps(event).encode(), "nudge").body.decode()


def test_nudges_are_off_until_asked_for(bench):
    examine(bench)

    assert nudge(bench, ALIKE) == ""


def test_only_a_prompt_like_a_confirmed_miss_is_nudged_and_once_a_session(bench, corrected):
    bench.configure({"detect.nudges": True})
    examine(bench)

    assert (nudge(bench, CODING), nudge(bench, TABLES)) == ("", "")
    assert '"pptx"' in json.loads(nudge(bench, ALIKE))["hookSpecificOutput"]["additionalContext"]
    assert nudge(bench, ALIKE) == ""
    forget(bench.runtime, ForgetRequest(session=corrected.stem))
    assert nudge(bench, ALIKE, "another") == ""


def test_a_nudged_trigger_is_not_the_descriptions_success(bench):
    bench.configure({"detect.nudges": True})
    examine(bench)
    assert nudge(bench, ALIKE)
    bench.add_session([(ALIKE, "pptx")], session="live")
    examine(bench)

    tally = evidence.counts(bench.runtime)[skill(bench, "pptx").id]
    assert (tally.triggers, tally.assisted) == (0, 1)
