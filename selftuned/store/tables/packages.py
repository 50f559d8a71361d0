"""The measured versions of a skill's package, and the searches that found them. None of it quotes a prompt."""

from sqlalchemy import JSON, Boolean, Column, Float, ForeignKey, Integer, LargeBinary, Table, Text

from selftuned.store.tables.columns import metadata, owned_by, required

package_candidates = Table(
    "package_candidates",
    metadata,
    owned_by("skill_id", "skills", primary_key=True),
    required("candidate_id", Text, primary_key=True),  # the package's fingerprint
    Column("parent_candidate_id", Text),
    required("generation", Integer),
    required("surface", Text),
    required("method", Text),
    required("rationale", Text),
    required("decision", Text),
    required("reason", Text),
    Column("evaluation", JSON(none_as_null=True)),
    required("content", LargeBinary),  # of SKILL.md
    required("basis", Text),  # of the evidence: a rejection holds only while that stays the same
    required("won", Boolean),
    Column("proposal_id", Text, ForeignKey("proposals.id", ondelete="SET NULL")),
    required("at", Float),
)

package_searches = Table(
    "package_searches",
    metadata,
    required("id", Text, primary_key=True),
    owned_by("skill_id", "skills", index=True),
    required("at", Float),
    required("parent_candidate_id", Text),
    Column("winner_candidate_id", Text),
    required("provenance", JSON),
)
