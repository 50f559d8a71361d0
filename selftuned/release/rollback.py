"""Undoes a deploy, and keeps what the user has changed since."""

from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.release import journal, ledger
from selftuned.release.ledger import SKILL_FILE, Event, Proposal
from selftuned.release.merging import Merged, carry, reverse
from selftuned.release.state import Releases
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work

_ASKED = "You asked for it."


class RollbackRequest(SkillChoice):
    proposal_id: str | None = Field(None, description="This deploy, and later ones that overwrote it. Else the last.")


class RolledBack(View):
    skill: str
    rolled_back: bool = Field(serialization_alias="rolledBack")
    restored_description: str = Field("", serialization_alias="restoredDescription")
    reason: str
    proposal_ids: list[str] = Field([], description="The deploys that were undone, the last first.")
    kept: list[str] = Field([], description="Files in which your own edit stays in place of the old text.")
    diff: str = ""


def rollback(work: Work, request: RollbackRequest) -> RolledBack:
    runtime = work.runtime
    with runtime.part(Releases).lock:
        journal.recover(runtime)
        if request.skill or request.skill_path or not request.proposal_id:
            skill = find_skill(runtime, request)
            skill_id, name = skill.id, skill.name
        else:
            runtime.part(Catalogue).refresh()
            with runtime.db.read() as connection:
                named = ledger.get(connection, request.proposal_id)
            skill_id, name = named.skill_id, named.skill
        chain = _to_undo(runtime, skill_id, request.proposal_id)
        if not chain:
            return RolledBack(skill=name, rolled_back=False, reason=f"No deploy of {name} is left to roll back.")
        reasons = [f"It overwrote {chain[-1].id}, which you rolled back." for _ in chain[1:]]
        steps = [undo(work, proposal, reason) for proposal, reason in zip(chain, [*reasons, _ASKED], strict=True)]
    whole = {
        "rolled_back": any(step.rolled_back for step in steps),
        "proposal_ids": [key for step in steps for key in step.proposal_ids],
        "kept": sorted({path for step in steps for path in step.kept}),
        "diff": "".join(step.diff for step in steps),
    }
    return steps[-1].model_copy(update=whole)


def undo(work: Work, proposal: Proposal, reason: str) -> RolledBack:
    """Undo one deployed proposal. The caller holds `Releases.lock`."""
    runtime = work.runtime
    merged = _undoing(runtime, proposal)
    changes = {name: it.change for name, it in merged.items()}
    kept = [str(it.change.path) for it in merged.values() if it.clashed]
    if kept and not any(change.needed for change in changes.values()):
        reason = "The deployed text has been edited or removed since, and that edit stays."
        journal.write_as_one(runtime, proposal, changes, Event("superseded", runtime.now(), reason, work.unattended))
        return RolledBack(skill=proposal.skill, rolled_back=False, reason=reason, kept=kept)
    journal.write_as_one(runtime, proposal, changes, Event("rolled_back", runtime.now(), reason, work.unattended))
    runtime.part(Catalogue).refresh()
    return RolledBack(
        skill=proposal.skill,
        rolled_back=True,
        restored_description=ledger.description_in(changes[SKILL_FILE].after),
        reason=reason,
        proposal_ids=[proposal.id],
        kept=kept,
        diff="".join(ledger.diff(name, change.before, change.after) for name, change in changes.items()),
    )


def _undoing(runtime: Runtime, proposal: Proposal) -> dict[str, Merged]:
    with runtime.db.read() as connection:
        files = ledger.files_of(connection, proposal)
    return {name: carry(reverse(file), name == SKILL_FILE) for name, file in reversed(files.items())}


def _to_undo(runtime: Runtime, skill_id: int, proposal_id: str | None) -> list[Proposal]:
    with runtime.db.read() as connection:
        live = ledger.deployed(connection, skill_id)
        if not proposal_id:
            return live[:1]
        wanted = ledger.get(connection, proposal_id)
    if wanted.skill_id != skill_id:
        raise SelftuneError("INVALID_FLAG", f"{wanted.id} belongs to {wanted.skill}.", "Give only --proposal-id.")
    if wanted.state != "deployed":
        message = f"{wanted.id} is not deployed: its state is {wanted.state.replace('_', ' ')}."
        raise SelftuneError("NOT_DEPLOYED", message, f"Run `selftune history --skill {wanted.skill}`.")
    if not any(it.clashed for it in _undoing(runtime, wanted).values()):
        return [wanted]
    return [*(later for later in live[: live.index(wanted)] if _share_a_part(later, wanted)), wanted]


def _share_a_part(one: Proposal, other: Proposal) -> bool:
    kinds = {one.kind, other.kind}
    return "package" in kinds or "description" not in kinds or len(kinds) == 1
