import shutil
import subprocess

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.release import ledger, proposals
from selftuned.release.deploy import deploy_proposal
from selftuned.release.history import HistoryRequest, history
from selftuned.release.ledger import Event, Proposal
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.release.state import Releases


def refused(action, *arguments, **options):
    with pytest.raises(SelftuneError) as caught:
        action(*arguments, **options)
    return caught.value.code


def approve(bench, proposal):
    return deploy_proposal(bench.work(), proposal.id, approved=True)


def test_each_version_comes_back_byte_for_byte(bench, slides):
    slides.path.write_bytes(
        b"\xef\xbb\xbf---\r\nhint: [a] [b: c]\r\ndescription: >-\r\n  Makes\r\n  decks\r\n---\r\nBody"
    )
    versions = []
    for number in range(6):
        versions.append(slides.path.read_bytes())
        assert slides.deploy(f"Make it ready: deck #{number}").deployed
    assert slides.skill().purpose == "Makes decks"
    bench.restart()
    assert list(bench.runtime.part(Releases).live) == [slides.path]
    for version in reversed(versions):
        assert slides.rollback().rolled_back
        assert slides.path.read_bytes() == version
    assert not slides.rollback().rolled_back
    assert bench.runtime.part(Releases).live == {}


def test_a_link_stays_a_link_and_the_mode_is_kept(bench, slides):
    real = bench.home / "dotfiles/decks.md"
    real.parent.mkdir()
    slides.path.rename(real)
    real.chmod(0o640)
    slides.path.symlink_to(real)
    slides.deploy("Use for decks.")
    assert b"Use for decks." in real.read_bytes()
    slides.rollback()
    assert (slides.path.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, slides.first, 0o640)
    assert list(real.parent.iterdir()) == [real]


def test_what_changes_nothing_records_nothing(slides):
    assert "+description: Use for decks." in slides.deploy("Use for decks.", dry_run=True).diff
    assert not slides.deploy(slides.skill().description).deployed
    assert {refused(slides.deploy, text) for text in ("x" * 1025, " ")} == {"INVALID_DESCRIPTION"}
    assert (slides.path.read_bytes(), slides.actions()) == (slides.first, [])


def test_edits_made_during_and_after_a_deploy_survive(bench, slides):
    proposal = slides.propose(b"Makes slide", b"Builds slide", "description")
    slides.edit(b"Save the", b"Export the")
    deploy_proposal(bench.work(), proposal.id)
    assert slides.path.read_bytes() == slides.first.replace(b"Makes", b"Builds").replace(b"Save", b"Export")
    slides.edit(b"name: pptx\n", b"name: pptx\nlicense: MIT\n")
    slides.edit(b"\n", b"\r\n")
    assert slides.rollback().kept == []
    expected = slides.first.replace(b"Save", b"Export").replace(b"name: pptx\n", b"name: pptx\nlicense: MIT\n")
    assert slides.path.read_bytes() == expected.replace(b"\n", b"\r\n")


def test_a_description_that_the_user_rewrote_is_never_overwritten(bench, slides):
    proposal = slides.propose(b"Makes slide", b"Builds slide", "description")
    slides.edit(b"Makes", b"Draws")
    assert refused(deploy_proposal, bench.work(), proposal.id) == "FILE_CHANGED"
    assert proposals.waiting(bench.runtime) == []
    slides.deploy("Use for decks.")
    slides.edit(b"for decks", b"for talks")
    assert not slides.rollback().rolled_back
    assert slides.skill().description == "Use for talks."
    assert bench.runtime.part(Releases).live == {}


def test_a_body_is_merged_three_ways(bench, slides):
    after = slides.first.replace(b"Open the", b"Copy the").replace(b"Save the", b"Check the")
    approve(bench, slides.propose(slides.first, after))
    slides.edit(b"one slide", b"two slides")
    slides.edit(b"Check the", b"Print the")
    assert slides.rollback().kept == [str(slides.path)]
    assert slides.path.read_bytes() == slides.first.replace(b"one slide", b"two slides").replace(b"Save", b"Print")


def test_an_earlier_deploy_takes_along_only_those_that_overwrote_it(bench, slides):
    first = slides.deploy("Use for decks.").proposal_id
    body = approve(bench, slides.propose(b"Save the", b"Check the")).id
    second = slides.deploy("Use for talks.").proposal_id
    assert slides.rollback(first).proposal_ids == [second, first]
    assert slides.path.read_bytes() == slides.first.replace(b"Save", b"Check")
    assert refused(slides.rollback, first) == "NOT_DEPLOYED"
    assert rollback(bench.work(), RollbackRequest(proposal_id=body)).rolled_back
    assert slides.path.read_bytes() == slides.first
    assert [it.description_after for it in proposals.past_attempts(bench.runtime, slides.skill())][::2] == [
        "Use for talks.",
        "Use for decks.",
    ]


def test_a_moved_skill_is_rolled_back_where_it_is_now(bench, slides):
    slides.deploy("Use for decks.")
    moved = slides.path.parent.rename(bench.home / "kept-pptx")
    slides.path.parent.symlink_to(moved)
    assert slides.rollback().rolled_back
    assert (moved / "SKILL.md").read_bytes() == slides.first


def test_a_draft_is_installed_and_removed_as_one(bench):
    draft = bench.add_skill("notes", "Takes meeting notes.", root="drafts")
    target = bench.home / ".claude/skills/notes/SKILL.md"
    (bench.home / ".claude/skills").mkdir(parents=True)
    proposal = proposals.record(
        bench.runtime,
        find_skill(bench.runtime, SkillChoice(skill_path=str(draft))),
        before=None,
        after=draft.read_bytes(),
        kind="package",
        origin="publish",
        rationale="Published.",
        evidence={},
        install_at=target,
        others=[FileChange(target.parent / "scripts/run.sh", None, b"echo\n", 0o755)],
    )
    assert "+++ b/scripts/run.sh" in deploy_proposal(bench.work(), proposal.id).diff
    assert (target.parent / "scripts/run.sh").stat().st_mode & 0o777 == 0o755
    assert rollback(bench.work(), RollbackRequest(skill_path=str(target))).rolled_back
    assert list((bench.home / ".claude/skills").iterdir()) == []
    assert history(bench.runtime, HistoryRequest()).events[0].action == "rolled_back"


def test_a_package_that_cannot_be_written_whole_is_not_written(bench, slides):
    folder = slides.path.parent
    others = [FileChange(folder / "a.md", None, b"A"), FileChange(folder / "a.md/b.md", None, b"B")]
    proposal = slides.propose(b"Save", b"Check", "package", others=others)
    assert refused(approve, bench, proposal) == "WRITE_FAILED"
    assert (slides.path.read_bytes(), (folder / "a.md").exists()) == (slides.first, False)
    assert slides.actions() == ["created"]


def test_an_imported_deploy_keeps_its_id_and_can_be_rolled_back(bench, slides):
    slides.edit(b"Makes", b"Builds")
    facts = {"skill_id": slides.skill().id, "skill": "pptx", "skill_path": slides.path, "kind": "description"}
    with bench.runtime.db.write() as connection:
        file = FileChange(slides.path, slides.first, slides.path.read_bytes())
        ledger.add(connection, Proposal(id="evo-pptx-1", origin="import", created_at=1e9, **facts), [file])
        ledger.log(connection, "evo-pptx-1", Event("deployed", 1e9 + 1))
    assert slides.rollback().proposal_ids == ["evo-pptx-1"]
    assert slides.path.read_bytes() == slides.first


def test_a_live_body_waits_for_approval(bench, slides):
    older = slides.propose(b"Save", b"Send")
    proposal = slides.propose(b"Save", b"Check")
    slides.propose(b"Save", b"Burn", rejected="It lost.")
    assert [it.id for it in proposals.waiting(bench.runtime)] == [proposal.id]
    assert refused(deploy_proposal, bench.work(), proposal.id) == "NEEDS_APPROVAL"
    assert refused(approve, bench, older) == "NOT_WAITING"
    proposals.reject(bench.runtime, proposals.RejectRequest(proposal_id=proposal.id, reason="Too terse."))
    assert [it.reason for it in proposals.past_attempts(bench.runtime, slides.skill())] == ["It lost.", "Too terse."]
    assert slides.path.read_bytes() == slides.first


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_only_a_project_repository_makes_a_description_wait(bench, slides):
    path = bench.add_skill("lint", "Lints the code.", root="project/.claude/skills")
    skill = find_skill(bench.runtime, SkillChoice(skill="lint", cwd=str(bench.project)))
    subprocess.run(["git", "init", "-q", bench.project], check=True)
    assert proposals.needs_approval(skill, "description") == ""
    subprocess.run(["git", "add", path], cwd=bench.project, check=True)
    assert "git" in proposals.needs_approval(skill, "description")
    subprocess.run(["git", "init", "-q", bench.home], check=True)
    subprocess.run(["git", "add", slides.path], cwd=bench.home, check=True)
    assert proposals.needs_approval(slides.skill(), "description") == ""
