"""`publish`: verifies a draft, installs it as one change that can be rolled back, and starts to watch it."""

import os
from pathlib import Path

from pydantic import Field
from sqlalchemy import select

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange
from selftuned.base.views import View
from selftuned.catalogue.lookup import find_skill
from selftuned.catalogue.snapshot import Skill
from selftuned.package.contents import Package, read_package
from selftuned.package.drafts import NAME
from selftuned.package.suite import Sources
from selftuned.package.verify import VerifyReport, VerifyRequest, verify_package
from selftuned.release import ledger, proposals
from selftuned.release.deploy import deploy_proposal
from selftuned.release.ledger import SHARED, SKILL_FILE
from selftuned.release.watch import WatchReport, WatchRequest, watch
from selftuned.runtime.claims import Claims
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work
from selftuned.store.tables.skills import skills

_ORIGIN = "publish"
_RUNNABLE = 0o755


class PublishRequest(VerifyRequest):
    to: str | None = Field(None, description="The folder of skills to put it in. By default, the agent's own.")
    force: bool = Field(False, description="Replace files there that were not published, or were changed since.")
    dry_run: bool = False


class Published(View):
    skill_name: str
    published: bool = False
    reason: str
    installed_path: str
    files: list[str] = Field(description="Those that it adds, changes or removes.")
    proposal_id: str | None = None
    verification: VerifyReport
    watch: WatchReport | None = None


def publish(work: Work, request: PublishRequest) -> Published:
    runtime, skill = work.runtime, find_skill(work.runtime, request)
    with runtime.part(Claims).hold(work, skill.name, skill.real_path):
        package, target = read_package(skill), _target(work, request, skill)
        changes = _changes(runtime, skill, package, target, request.force)  # a refusal comes before any call
        verification = verify_package(work, request, skill, package)
        files = sorted(name for name, change in changes.items() if change.needed)
        report = Published(
            skill_name=skill.name, reason="", installed_path=str(target), files=files, verification=verification
        )
        if not verification.verified:
            report.reason = "It did not pass `verify`."
        elif not files or request.dry_run:
            report.reason = "Dry run." if files else "This version is published already."
        else:
            report.proposal_id = _install(work, skill, changes, verification)
            report.published, report.reason = True, "Published."
            report.watch = watch(work, WatchRequest(skill_path=str(target), cwd=request.cwd))
        return report


def _target(work: Work, request: PublishRequest, skill: Skill) -> Path:
    """Where its SKILL.md goes. A name that is unfit for a folder fails readiness before anything is written."""
    runtime = work.runtime
    if request.to:
        root = runtime.host.expand(request.to, request.cwd)
    elif skill.agents:
        message = f"{skill.name} is no draft: {', '.join(skill.agents)} can load it already."
        raise SelftuneError("ALREADY_LIVE", message, "Use `selftune verify`, or name another folder with --to.")
    else:
        root = runtime.agent(Sources.read(work, skill, request).stage.agent).home / "skills"
    return root / (skill.name if NAME.fullmatch(skill.name) else skill.real_path.parent.name) / SKILL_FILE


def _changes(runtime: Runtime, skill: Skill, package: Package, target: Path, force: bool) -> dict[str, FileChange]:
    """A file that the draft has dropped goes too. What the user added there stays."""
    earlier = _published(runtime, target)
    wanted = {**dict.fromkeys(earlier), **package.others, SKILL_FILE: package.content}
    changes = {}
    for name, content in wanted.items():
        mode = _RUNNABLE if os.access(skill.real_path.parent / name, os.X_OK) else SHARED
        try:
            change = changes[name] = FileChange.to(target.parent / name, content, mode)
        except OSError as error:
            message = f"Could not read {error.filename}: {error.strerror}."
            raise SelftuneError("READ_FAILED", message, "Move it away, or name another folder with --to.") from error
        if change.needed and change.before not in (None, earlier.get(name)) and not force:
            fault = "has changed since it was published" if name in earlier else "exists, and was not published"
            remedy = "Carry what you want into the draft, then use --force. `selftune rollback` would bring it back."
            raise SelftuneError("FILE_EXISTS", f"{change.path} {fault}.", remedy)
    return changes


def _published(runtime: Runtime, target: Path) -> dict[str, bytes | None]:
    """What publishing has left in each file there."""
    with runtime.db.read() as connection:
        skill_id = connection.scalar(select(skills.c.id).where(skills.c.real_path == str(target.resolve())))
        deploys = [it for it in ledger.deployed(connection, skill_id) if it.origin == _ORIGIN] if skill_id else []
        return {name: file.after for it in reversed(deploys) for name, file in ledger.files_of(connection, it).items()}


def _install(work: Work, skill: Skill, changes: dict[str, FileChange], verification: VerifyReport) -> str:
    main = changes[SKILL_FILE]
    assert main.after is not None
    seen = verification.package_evaluation
    proposal = proposals.record(
        work.runtime,
        skill,
        before=main.before,
        after=main.after,
        kind="package",
        origin=_ORIGIN,
        rationale="Published from its draft.",
        evidence={
            "candidate_id": verification.fingerprint,
            "evaluation": seen.model_dump(mode="json") if seen else None,
        },
        others=[change for change in changes.values() if change is not main and change.needed],
        install_at=main.path,
    )
    return deploy_proposal(work, proposal.id, approved=True).id
