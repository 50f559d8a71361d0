"""kill -9 at each step that changes the disk. The steps are found from outside, by profiling the child."""

import itertools
import os
import signal
import sys

import pytest

from selftuned.base.files import FileChange
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.release import journal, proposals
from selftuned.release.deploy import deploy_proposal
from selftuned.release.history import show_proposal
from selftuned.release.rollback import RollbackRequest, rollback
from tests.box import Bench

STEPS = {"commit", "fchmod", "replace", "unlink", "rmdir"}
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def killed_at(step, bench, action):
    """Returns whether the action lasted that many steps. The bench is then started as the daemon would be."""
    bench.runtime.close()
    bench.runtime = None
    if (child := os.fork()) == 0:
        try:
            bench.restart()
            steps = itertools.count()

            def count(frame, event, function):
                if event == "c_return" and function.__name__ in STEPS and next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)

            sys.setprofile(count)
            action()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    bench.restart()
    return code != 0


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Package:
    def __init__(self, folder):
        folder.mkdir()
        self.bench = Bench(folder)
        self.path = self.bench.add_skill("pptx", "Makes decks.", "Open it.\n\nFill it.\n\nSave it.")
        self.folder = self.path.parent
        (self.folder / "old.md").write_bytes(b"Old")
        self.old = contents(self.folder)
        after = self.old["SKILL.md"].replace(b"Makes", b"Builds").replace(b"Open", b"Copy")
        self.new = {"SKILL.md": after, "notes/new.md": b"New"}
        self.id = proposals.record(
            self.bench.runtime,
            find_skill(self.bench.runtime, SkillChoice(skill="pptx")),
            before=self.old["SKILL.md"],
            after=after,
            kind="package",
            origin="search",
            rationale="Why.",
            evidence={},
            others=[FileChange.to(self.folder / "notes/new.md", b"New"), FileChange.to(self.folder / "old.md", None)],
        ).id

    def deploy(self):
        deploy_proposal(self.bench.work(), self.id, approved=True)

    def rollback(self):
        rollback(self.bench.work(), RollbackRequest(proposal_id=self.id))

    def state(self):
        return show_proposal(self.bench.runtime, self.id).state


@pytest.mark.parametrize(("action", "edited_while_down"), [("deploy", False), ("deploy", True), ("rollback", False)])
def test_after_a_kill_the_files_are_wholly_old_or_wholly_new(tmp_path, action, edited_while_down):
    states = set()
    for step in itertools.count():
        package = Package(tmp_path / str(step))
        if action == "rollback":
            package.deploy()
        killed = killed_at(step, package.bench, getattr(package, action))
        if edited_while_down:
            package.path.write_bytes(package.path.read_bytes().replace(b"Save", b"Send"))
            for files in (package.old, package.new):
                files["SKILL.md"] = files["SKILL.md"].replace(b"Save", b"Send")
        journal.recover(package.bench.runtime)
        states.add(package.state())
        assert contents(package.folder) == (package.new if package.state() == "deployed" else package.old), step
        if package.state() == "deployed":
            package.rollback()
            assert contents(package.folder) == package.old, step
        package.bench.runtime.close()
        if not killed:
            break
    assert step > 8
    assert states == {"deployed", "waiting" if action == "deploy" else "rolled_back"}
