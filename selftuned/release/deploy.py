"""Puts a proposal, or the user's own wording, into the skill's files."""

from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.base.views import Request, View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.identity import note_rewrite
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.evaluate.objections import MAX_DESCRIPTION
from selftuned.release import journal, ledger, proposals
from selftuned.release.ledger import SKILL_FILE, Event, Version
from selftuned.release.merging import carry, read_current
from selftuned.release.state import Releases
from selftuned.runtime.work import Work
from selftuned.skills.editing import with_description
from selftuned.skills.frontmatter import read_skill


class DeployRequest(SkillChoice):
    description: str
    dry_run: bool = False


class ApproveRequest(Request):
    proposal_id: str


class Deployed(View):
    skill: str
    skill_path: str
    deployed: bool
    reason: str
    proposal_id: str | None = None
    diff: str = ""
    warning: str = Field("", description="Why a change by the loop would have waited for approval.")


def deploy(work: Work, request: DeployRequest) -> Deployed:
    """The user's own wording needs no approval and no model."""
    runtime, text = work.runtime, request.description.strip()
    if len(text) > MAX_DESCRIPTION:
        message = f"The description has {len(text):,} characters, and agents accept {MAX_DESCRIPTION:,}."
        raise SelftuneError("INVALID_DESCRIPTION", message, "Shorten it.")
    skill = find_skill(runtime, request)
    named = {"skill": skill.name, "skill_path": str(skill.path)}
    with runtime.part(Releases).lock:
        before = read_current(skill.real_path) or b""
        after = with_description(before, text)
        was, will_be = read_skill(before), read_skill(after)
        if (was.description, was.flaws) == (will_be.description, will_be.flaws):
            return Deployed(**named, deployed=False, reason="The skill already has this description.")
        if request.dry_run:
            return Deployed(**named, deployed=False, reason="Dry run.", diff=ledger.diff(SKILL_FILE, before, after))
        proposal = proposals.record(
            runtime,
            skill,
            before=before,
            after=after,
            kind="description",
            origin="user",
            rationale="Your own wording.",
            evidence={},
        )
        try:
            version = deploy_proposal(work, proposal.id, approved=True)
        except SelftuneError as error:
            _supersede(work, proposal.id, error.message)
            raise
    outcome = {"proposal_id": version.id, "diff": version.diff, "warning": version.needs_approval}
    return Deployed(**named, **outcome, deployed=True, reason="Deployed.")


def approve(work: Work, request: ApproveRequest) -> Version:
    return deploy_proposal(work, request.proposal_id, approved=True)


def deploy_proposal(work: Work, proposal_id: str, approved: bool = False) -> Version:
    """`approved` says that the user asked for this very change. Edits to other parts of the files are kept."""
    runtime = work.runtime
    with runtime.part(Releases).lock:
        work.stop_if_cancelled()
        journal.recover(runtime)
        snapshot = runtime.part(Catalogue).refresh()
        with runtime.db.read() as connection:
            proposal = proposals.still_waiting(connection, proposal_id)
            files = ledger.files_of(connection, proposal)
        if proposal.needs_approval and not approved:
            remedy = f"Run `selftune proposals approve {proposal.id}`."
            raise SelftuneError("NEEDS_APPROVAL", f"The change waits for you. {proposal.needs_approval}", remedy)
        merged = {name: carry(file, name == SKILL_FILE) for name, file in files.items()}
        if clash := next((it.change.path for it in merged.values() if it.clashed), None):
            message = f"{clash} was edited or removed where this change applies, so it was left as it is."
            _supersede(work, proposal.id, message)
            raise SelftuneError("FILE_CHANGED", message, "Propose the change again from the file as it is now.")
        changes = {name: it.change for name, it in merged.items()}
        if skill := snapshot.skills.get(proposal.skill_id):
            with runtime.db.write() as connection:
                note_rewrite(connection, skill, ledger.description_in(changes[SKILL_FILE].after))
        details = "You approved it." if approved and proposal.origin != "user" else proposal.rationale
        journal.write_as_one(runtime, proposal, changes, Event("deployed", runtime.now(), details, work.unattended))
        runtime.part(Catalogue).refresh()
        with runtime.db.read() as connection:
            return ledger.version_of(connection, ledger.get(connection, proposal.id))


def _supersede(work: Work, proposal_id: str, reason: str) -> None:
    runtime = work.runtime
    with runtime.db.write() as connection:
        if ledger.get(connection, proposal_id).state == "waiting":
            ledger.log(connection, proposal_id, Event("superseded", runtime.now(), reason, work.unattended))
    runtime.part(Releases).announce()
