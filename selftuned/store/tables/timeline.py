"""What happened in the user's sessions."""

from typing import Any

from sqlalchemy import JSON, Boolean, Column, Float, Index, Integer, LargeBinary, Table, Text, UniqueConstraint, text

from selftuned.store.tables.columns import metadata, owned_by, refers_to, required, serial

# A row's `standing` says where it came from. Of two reports of one thing, the lower stands.
FROM_TRANSCRIPT, FROM_FORK, PROVISIONAL = 0, 1, 2
MOVED_IN = 3  # from the TypeScript selftune: it stands unless a transcript covers its moment
GUESSED = "guessed:"  # starts the key of a moved-in use that yields to a better one of the same skill
UNKNOWN_PROMPT = "unknown"  # as a `prompt_key`: the row belongs to its session, and no prompt may be guessed for it
_PROVISIONAL_ONLY = text(f"standing = {PROVISIONAL}")


def _caused_by_a_prompt() -> list[Column[Any]]:
    """The columns by which ingest merges a row and ties it to its prompt, the same way in each table."""
    return [
        serial(),
        owned_by("session_id", "sessions", index=True),
        required("agent", Text),
        required("key", Text),
        required("standing", Integer),
        required("at", Float),
        Column("turn", Text),
        Column("prompt_key", Text),
        refers_to("prompt_id", "prompts", index=True),
    ]


sessions = Table(
    "sessions",
    metadata,
    serial(),
    required("agent", Text),
    required("external_id", Text),
    required("cwd", Text),  # empty until a record says
    required("started_at", Float),
    required("ended_at", Float, index=True),
    required("damaged", Boolean, "0"),  # its transcript lost a record, so what only a hook reported may be true
    required("headless", Boolean, "0"),
    required("revision", Integer, "0", index=True),  # rises with each change, so that readers can catch up
    UniqueConstraint("agent", "external_id"),
    sqlite_autoincrement=True,
)

prompts = Table(
    "prompts",
    metadata,
    serial(),
    owned_by("session_id", "sessions"),
    required("agent", Text),
    required("key", Text),
    required("standing", Integer),
    required("at", Float, index=True),
    Column("turn", Text),
    required("digest", Text),
    required("text", Text),
    UniqueConstraint("agent", "key"),
    Index("prompts_in_session", "session_id", "at"),
    Index("prompts_in_turn", "session_id", "turn", "at", sqlite_where=text("turn IS NOT NULL")),
    Index("confirmed_prompts", "session_id", "digest", sqlite_where=text(f"standing < {PROVISIONAL}")),
    Index("provisional_prompts", "session_id", sqlite_where=_PROVISIONAL_ONLY),
    sqlite_autoincrement=True,
)

uses = Table(
    "uses",
    metadata,
    *_caused_by_a_prompt(),
    required("name", Text),
    Column("path", Text),
    required("mode", Text),
    required("triggered", Boolean),  # the skill was loaded to be used, not to be looked at or edited
    refers_to("skill_id", "skills"),
    required("attached", Boolean, "0"),  # skill_id is settled; it stays null for a read of some uninstalled SKILL.md
    UniqueConstraint("agent", "key"),
    Index("uses_of_skill", "skill_id", "at"),
    Index("provisional_uses", "session_id", sqlite_where=_PROVISIONAL_ONLY),
    Index("unattached_uses", "id", sqlite_where=text("attached = 0")),
    sqlite_autoincrement=True,
)

activities = Table(
    "activities",
    metadata,
    *_caused_by_a_prompt(),
    required("events", Integer),
    required("ended_at", Float),
    required("tools", JSON),
    required("tool_calls", Integer),
    required("errors", Integer),
    required("input_tokens", Integer),
    required("output_tokens", Integer),
    required("edited", JSON),
    required("steps", JSON),
    required("answer", Text),
    required("finished", Boolean),
    required("compacted", Boolean),
    UniqueConstraint("agent", "key"),
)

listings = Table(
    "listings",
    metadata,
    serial(),
    required("digest", Text, unique=True),
    required("entries", JSON),  # [{"name", "description", "path"}]
)

offers = Table(
    "offers",
    metadata,
    owned_by("session_id", "sessions", primary_key=True),
    required("at", Float, primary_key=True),
    owned_by("listing_id", "listings", primary_key=True, index=True),
    required("complete", Boolean),  # false: it amends the session's earlier ones
)

sources = Table(
    "sources",
    metadata,
    required("agent", Text, primary_key=True),
    required("path", Text, primary_key=True),
    required("stamp", Text),  # empty while there is more to read
    required("damaged", Integer),
    Column("problem", Text),
    required("cursor", LargeBinary),
    Index("source_stamps", "agent", "path", "stamp"),
    Index("troubled_sources", "agent", sqlite_where=text("damaged > 0 OR problem IS NOT NULL")),
)

ignored_sessions = Table(
    "ignored_sessions",
    metadata,
    required("agent", Text, primary_key=True),
    required("external_id", Text, primary_key=True),
    required("forgotten", Boolean),  # false: only for as long as its project is excluded
)

ignored_keys = Table(
    "ignored_keys",  # the records of an ignored session, so that a fork's copies of them stay out too
    metadata,
    required("agent", Text, primary_key=True),
    required("key", Text, primary_key=True),
    required("external_id", Text),
)

forgotten_keys = Table(
    "forgotten_keys",  # so that a fork's copy does not bring a forgotten record back
    metadata,
    required("agent", Text, primary_key=True),
    required("key", Text, primary_key=True),
)

forgotten_periods = Table(
    "forgotten_periods",
    metadata,
    serial(),
    Column("project", Text),  # null: everywhere
    required("before", Float),
)
