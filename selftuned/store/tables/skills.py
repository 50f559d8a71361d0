"""Every skill that was ever seen, on disk or in a transcript."""

from sqlalchemy import Boolean, Column, Float, Table, Text

from selftuned.store.tables.columns import metadata, owned_by, required, serial

skills = Table(
    "skills",
    metadata,
    serial(),
    required("name", Text),
    Column("real_path", Text, unique=True),  # of SKILL.md, links resolved; null if only its uses were seen
    Column("project", Text),
    required("present", Boolean),
    required("named", Boolean, "0"),  # the user gave its path, so it counts even if no agent finds it
    required("description", Text),
    required("offered_since", Float),  # the earliest evidence of it
)

descriptions = Table(
    "descriptions",
    metadata,
    serial(),
    owned_by("skill_id", "skills", index=True),
    required("since", Float),
    required("text", Text),
)

rewrites = Table(
    "rewrites",  # descriptions that a deploy wrote, each with the author's own that it stands in for
    metadata,
    owned_by("skill_id", "skills", primary_key=True),
    required("text", Text, primary_key=True),
    required("purpose", Text),
)

projects = Table(
    "projects",  # the folders in which to look for an agent's project skills
    metadata,
    required("agent", Text, primary_key=True),
    required("path", Text, primary_key=True),
)
