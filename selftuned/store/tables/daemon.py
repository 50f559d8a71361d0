"""The daemon's own work and spending."""

from sqlalchemy import JSON, Boolean, Column, Float, Integer, Table, Text

from selftuned.store.tables.columns import QUOTES_PROMPTS, metadata, required, serial

facts = Table(
    "facts",
    metadata,
    required("name", Text, primary_key=True),
    required("value", JSON),
)

jobs = Table(
    "jobs",
    metadata,
    serial(),
    required("kind", Text),
    required("request", JSON),
    required("unattended", Boolean),
    required("state", Text, index=True),
    required("attempts", Integer, "1"),
    required("started_at", Float),
    Column("ended_at", Float),
    Column("result", JSON),
    Column("error", JSON),
    sqlite_autoincrement=True,
    info=QUOTES_PROMPTS,
)

model_calls = Table(
    "model_calls",  # a row is written before its call starts, so a crash cannot hide spending
    metadata,
    serial(),
    required("at", Float, index=True),
    required("job_id", Integer),
    required("unattended", Boolean),
    required("backend", Text),
    required("purpose", Text),
    required("tokens", Integer),
    Column("error", Text),
)

model_answers = Table(
    "model_answers",
    metadata,
    required("digest", Text, primary_key=True),
    required("at", Float, index=True),
    required("answer", JSON),
    info=QUOTES_PROMPTS,
)
