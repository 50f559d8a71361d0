"""How well a skill did, each time that it fired."""

from sqlalchemy import JSON, Column, Float, Index, Table, Text

from selftuned.store.tables.columns import metadata, owned_by, required

grades = Table(
    "grades",
    metadata,
    owned_by("skill_id", "skills", primary_key=True),
    owned_by("prompt_id", "prompts", primary_key=True, index=True),
    required("at", Float),  # of the use, not of its grading
    # Each tier's score is from 0 to 1, or null if it was not measured.
    Column("trigger", Float),
    Column("process", Float),
    Column("quality", Float),
    required("verdicts", JSON, "[]"),
    required("stamp", Text, ""),  # of the evidence: a turn that has grown since is judged again
    Index("grades_of_skill", "skill_id", "at"),
)
