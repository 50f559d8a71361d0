"""A draft's whole life with the real `claude` program. The stand-in model answers from the files that it was sent."""

import re

import pytest

from selftuned.skills.frontmatter import read_skill
from tests.package.scene import RULE, SIGN_OFF, VAGUE, obey, requests, write_draft, write_evidence
from tests.programs import claude_code
from tests.standin import ModelServer, Read, Say
from tests.standin.server import FINAL_ANSWER

pytestmark = claude_code.MARKS
_SMALL = ("--validation-mode", "replay", "--max-candidates", "2", "--max-calls", "90")


class ObedientServer(ModelServer):
    """Where the plain stand-in would finish, it reads what it was told to, and obeys what it has read."""

    def _next_step(self, request):
        step = super()._next_step(request)
        if step != Say(FINAL_ANSWER):
            return step
        folder = ".claude/skills/minutes"
        if len(request.results) == 1 and "loaded by reading" in request.results[0]:
            return Read(f"{folder}/SKILL.md")
        if len(request.results) == 2 and (named := re.search(r"references/\w+\.md", request.results[1])):
            return Read(f"{folder}/{named[0]}")
        return Say(obey("\n".join([*request.texts, *request.results])))


@pytest.fixture
def server():
    with ObedientServer() as server:
        yield server


def test_the_merged_candidate_wins_and_is_published_and_rolled_back(box, server):
    box.env = claude_code.environment(box.home, server.url)
    claude_code.configure(box.home, server.url)
    draft, live = write_draft(box), box.home / ".claude/skills/minutes"
    original, choice = draft.read_bytes(), ["--skill-path", draft.parent, "--eval-set", write_evidence(box)]

    def answer():
        return claude_code.run(box.home, server.url, *requests(1, "fresh"), box.project).stdout

    first = box.json("search-run", *choice, *_SMALL, "--apply-winner")
    results = [(it["surface"], it["decision"]) for it in first["provenance"]["evaluation_summaries"]]
    assert sorted(results) == [("body", "accepted"), ("package", "accepted"), ("routing", "accepted")], first
    assert first["applied_candidate_id"] == first["provenance"]["candidate_fingerprints"][-1]
    before, after = first["parent_evaluation"], first["package_evaluation"]
    assert (before["triggers"]["rate"], before["outcomes"]["rate"], after["outcomes"]["rate"]) == (0, 0, 1)
    assert after["triggers"]["rate"] >= 0.8
    assert read_skill(draft.read_bytes()).description != VAGUE
    assert RULE in draft.read_text()

    one_test = box.home / "tests.json"
    checks = f'[{{"type": "output_contains", "value": "{SIGN_OFF}"}}]'
    one_test.write_text(f'[{{"query": "board minutes with votes", "assertions": {checks}}}]')
    published = box.json("publish", *choice, "--tests", one_test, "--validation-mode", "judge")
    assert (published["verification"]["verdict"], published["watch"]["verdict"]) == ("passed", "not_enough_data")
    assert SIGN_OFF in answer()

    assert box.json("rollback", "--skill", "minutes")["rolledBack"]
    assert not live.exists()
    assert SIGN_OFF not in answer()
    assert box.json("rollback", "--skill-path", draft)["rolledBack"]
    assert draft.read_bytes() == original

    second = box.json("search-run", *choice, *_SMALL, "--surface", "body")["provenance"]
    assert set(second["skipped_duplicates"]) & set(first["provenance"]["candidate_fingerprints"])
    assert not set(second["candidate_fingerprints"]) & set(first["provenance"]["candidate_fingerprints"])
