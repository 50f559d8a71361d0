import pytest

from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.release import proposals
from selftuned.release.deploy import DeployRequest, deploy
from selftuned.release.history import HistoryRequest, history
from selftuned.release.rollback import RollbackRequest, rollback

BODY = "Open the template.\n\nAdd one slide per point.\n\nSave the deck.\n"


class Slides:
    """One skill, and short ways to change it."""

    def __init__(self, bench):
        self.bench = bench
        self.path = bench.add_skill("pptx", "Makes slide decks and PowerPoint presentations.", BODY)
        self.first = self.path.read_bytes()

    def skill(self, path=None):
        return find_skill(self.bench.runtime, SkillChoice(skill_path=str(path or self.path)))

    def deploy(self, text, **options):
        return deploy(self.bench.work(), DeployRequest(skill_path=str(self.path), description=text, **options))

    def rollback(self, proposal_id=None):
        return rollback(self.bench.work(), RollbackRequest(skill_path=str(self.path), proposal_id=proposal_id))

    def propose(self, old, new, kind="body", **options):
        before = self.path.read_bytes()
        change = {"before": before, "after": before.replace(old, new), "kind": kind, "origin": "evolve"}
        return proposals.record(self.bench.runtime, self.skill(), **change, rationale="Why.", evidence={}, **options)

    def edit(self, old, new):
        assert old in self.path.read_bytes()
        self.path.write_bytes(self.path.read_bytes().replace(old, new))

    def actions(self):
        return [event.action for event in reversed(history(self.bench.runtime, HistoryRequest()).events)]


@pytest.fixture
def slides(bench):
    return Slides(bench)
