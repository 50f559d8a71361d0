"""What keeps a held-out set honest from one run to the next."""

from sqlalchemy import Boolean, Float, Table, Text

from selftuned.store.tables.columns import metadata, owned_by, required

eval_sides = Table(
    "eval_sides",  # a prompt never changes sides
    metadata,
    owned_by("skill_id", "skills", primary_key=True),
    required("digest", Text, primary_key=True),
    required("held_out", Boolean),
)

gate_attempts = Table(
    "gate_attempts",  # each look at a skill's held-out prompts
    metadata,
    owned_by("skill_id", "skills", primary_key=True),
    required("digest", Text, primary_key=True),  # of both versions and the prompts
    required("at", Float),
    required("level", Float),
    required("passed", Boolean),
)
