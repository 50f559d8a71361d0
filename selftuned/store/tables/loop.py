"""What the loop did, and what it must remember so as not to repeat itself."""

from sqlalchemy import JSON, Boolean, Float, Integer, Table, Text

from selftuned.store.tables.columns import QUOTES_PROMPTS, metadata, owned_by, required, serial

runs = Table(
    "runs",
    metadata,
    serial(),
    required("at", Float, index=True),
    required("eventful", Boolean),
    required("routine_calls", Integer),  # spent unattended on confirming and grading
    required("report", JSON),
    sqlite_autoincrement=True,
    info=QUOTES_PROMPTS,  # the reason for a failure may quote a model's answer
)

last_tries = Table(
    "last_tries",  # the loop's latest try at improving each skill
    metadata,
    owned_by("skill_id", "skills", primary_key=True),
    required("at", Float),
    required("ending", Text),
    required("in_a_row", Integer),  # tries with that ending
    required("seen", JSON),  # digests of the failures that it was made on: row ids change when histories merge
)
