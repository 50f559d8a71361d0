"""`workflows save`: writes a discovered chain into a SKILL.md, as a change that can be rolled back."""

import re

from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.base.text import counted
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.catalogue.snapshot import Skill
from selftuned.package.workflows.chains import Chain
from selftuned.package.workflows.discovery import ARROW, Discovery, WorkflowsRequest
from selftuned.package.workflows.section import title_of, with_workflow
from selftuned.release import ledger, proposals
from selftuned.release.deploy import deploy_proposal
from selftuned.release.state import Releases
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work
from selftuned.skills.editing import with_body
from selftuned.skills.frontmatter import read_skill


class SaveWorkflowRequest(WorkflowsRequest):
    workflow: str = Field(max_length=4000, description="Its id, or its number in the list with the same filters.")
    skill_path: str | None = Field(None, description="By default, the SKILL.md of the chain's first skill.")
    cwd: str = ""
    dry_run: bool = False


class SavedWorkflow(View):
    workflow_id: str
    section: str
    skill: str
    skill_path: str
    saved: bool
    reason: str
    proposal_id: str | None = None
    diff: str = ""


def save_workflow(work: Work, request: SaveWorkflowRequest) -> SavedWorkflow:
    runtime = work.runtime
    discovery = Discovery(runtime, request)
    chain = _chosen(discovery.ranked, request.workflow)
    (workflow,) = discovery.describe([chain])
    if request.skill_path:
        skill = find_skill(runtime, SkillChoice(skill_path=request.skill_path, cwd=request.cwd))
    else:
        skill = _only_file(runtime, chain[0], {step.skill_id for step in discovery.first_steps(chain)})
    named = {"workflow_id": workflow.workflow_id, "section": title_of(workflow)}
    named |= {"skill": skill.name, "skill_path": str(skill.path)}
    with runtime.part(Releases).lock:
        before = skill.real_path.read_bytes()
        after = with_body(before, with_workflow(read_skill(before).body, workflow))
        if after == before:
            return SavedWorkflow(**named, saved=False, reason="The skill already has this workflow.")
        if request.dry_run:
            diff = ledger.diff(ledger.SKILL_FILE, before, after)
            return SavedWorkflow(**named, saved=False, reason="Dry run.", diff=diff)
        rationale = f"You saved {workflow.workflow_id}, seen in {counted(workflow.occurrence_count, 'session')}."
        proposal = proposals.record(
            runtime, skill, before=before, after=after, kind="workflow", origin="user", rationale=rationale, evidence={}
        )
        version = deploy_proposal(work, proposal.id, approved=True)
    return SavedWorkflow(**named, saved=True, reason="Saved.", proposal_id=version.id, diff=version.diff)


def _chosen(ranked: list[Chain], given: str) -> Chain:
    by_name = {str(number): chain for number, chain in enumerate(ranked, 1)}
    by_name |= {ARROW.join(chain).casefold(): chain for chain in reversed(ranked)}
    name = ARROW.join(part.strip() for part in re.split(f"{ARROW}|->", given.casefold()))
    if name not in by_name:
        message = f"`{given}` is not among the {counted(len(ranked), 'workflow')} found."
        remedy = "Run `selftune workflows`, and give `save` the same filters."
        raise SelftuneError("WORKFLOW_NOT_FOUND", message, remedy)
    return by_name[name]


def _only_file(runtime: Runtime, name: str, skill_ids: set[int]) -> Skill:
    on_disk = runtime.part(Catalogue).refresh().skills
    found = [on_disk[skill_id] for skill_id in sorted(skill_ids) if skill_id in on_disk]
    if not found:
        message = f"The SKILL.md of {name} that those sessions used is not on disk."
        raise SelftuneError("FILE_NOT_FOUND", message, "Name the file to save into with --skill-path.")
    if len(found) > 1:
        message = f"Those sessions used several skills named {name}: {', '.join(str(it.path) for it in found)}."
        raise SelftuneError("AMBIGUOUS_SKILL", message, "Choose with --skill-path.")
    return found[0]
