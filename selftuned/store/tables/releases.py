"""Changes to skills: what was proposed, its bytes, and what became of it. None of it quotes a prompt."""

from sqlalchemy import JSON, Boolean, Column, Float, ForeignKey, Integer, LargeBinary, Table, Text

from selftuned.store.tables.columns import metadata, owned_by, required, serial


def _of_proposal(**options: bool) -> Column[str]:
    return Column("proposal_id", Text, ForeignKey("proposals.id", ondelete="CASCADE"), nullable=False, **options)  # type: ignore[arg-type]


proposals = Table(
    "proposals",
    metadata,
    required("id", Text, primary_key=True),
    owned_by("skill_id", "skills", index=True),
    required("kind", Text),
    required("origin", Text),
    required("rationale", Text),
    required("evidence", JSON),
    required("state", Text, index=True),
    required("reason", Text),  # why it is in that state
    required("needs_approval", Text),
    required("created_at", Float, index=True),
    Column("deployed_at", Float),
    Column("ended_at", Float),
    Column("watch", JSON(none_as_null=True)),  # the latest look
)

proposal_files = Table(
    "proposal_files",  # once deployed, the bytes that were really replaced and written
    metadata,
    _of_proposal(primary_key=True),
    required("name", Text, primary_key=True),  # relative to the skill's folder, so that the skill can move
    Column("before", LargeBinary),  # null: no such file
    Column("after", LargeBinary),
    required("mode", Integer),
)

proposal_events = Table(
    "proposal_events",
    metadata,
    serial(),
    _of_proposal(index=True),
    required("at", Float, index=True),
    required("action", Text),
    required("details", Text),
    required("unattended", Boolean),
    sqlite_autoincrement=True,
)

intended_writes = Table(
    "intended_writes",  # empty except during a deploy or rollback, or after a crash in one
    metadata,
    _of_proposal(primary_key=True),
    required("name", Text, primary_key=True),
    required("path", Text),
    Column("before", LargeBinary),
    Column("after", LargeBinary),
    required("mode", Integer),
    required("event", JSON),  # to record once every file is written
)
