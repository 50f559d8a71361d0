"""What detection made of the timeline. Only labels, verdicts and nudges cannot be worked out again."""

from sqlalchemy import JSON, Boolean, Column, Computed, Float, Index, Integer, Table, Text, text

from selftuned.store.tables.columns import metadata, owned_by, refers_to, required

# SQLite uses a partial index only for a query that repeats its condition, so queries share these.
IS_MISS = "loaded = '' AND state IN ('suspected', 'confirmed')"
IS_FALSE_TRIGGER = "loaded = 'description' AND state = 'dismissed'"
IS_DISMISSED = "state = 'dismissed'"
AWAITS_JUDGE = "basis IN ('matcher', 'trigger') AND loaded IN ('', 'description')"

_STATE = """CASE coalesce(label, correction, judge) WHEN 1 THEN 'confirmed' WHEN 0 THEN 'dismissed'
    ELSE CASE WHEN loaded != '' THEN 'confirmed' WHEN suspect THEN 'suspected' ELSE 'possible' END END"""
_BASIS = """CASE WHEN label IS NOT NULL THEN 'label' WHEN correction IS NOT NULL THEN 'correction'
    WHEN judge IS NOT NULL THEN 'judge' WHEN loaded != '' THEN 'trigger' ELSE 'matcher' END"""

findings = Table(
    "findings",  # a prompt, and a skill that it loaded or may have needed
    metadata,
    owned_by("prompt_id", "prompts", primary_key=True),
    owned_by("skill_id", "skills", primary_key=True),
    required("at", Float),
    required("type", Text),  # supposing that it needed the skill
    required("loaded", Text),  # what loaded the skill; empty if nothing did
    required("score", Float),
    required("suspect", Boolean),
    required("cause", Text),  # of the silence
    refers_to("rival_id", "skills"),
    # Three answers to "did it need the skill?", the strongest first.
    Column("label", Boolean),
    Column("correction", Boolean),
    Column("judge", Boolean),
    required("unanswered", Integer, "0"),  # calls in which a working judge gave it no verdict
    Column("state", Text, Computed(_STATE, persisted=True)),
    Column("basis", Text, Computed(_BASIS, persisted=True)),
    Index("findings_of_skill", "skill_id", "at"),
    Index("findings_in_time", "at", "skill_id", "loaded", "state", "cause"),  # all that counting needs
    Index("misses", "at", "prompt_id", sqlite_where=text(IS_MISS)),
    Index("false_triggers", "at", "prompt_id", sqlite_where=text(IS_FALSE_TRIGGER)),
    Index("dismissals", "at", "prompt_id", sqlite_where=text(IS_DISMISSED)),
)

rankings = Table(
    "rankings",  # the matcher's word on each finished request
    metadata,
    owned_by("prompt_id", "prompts", primary_key=True),
    required("stamp", Text),  # of the text and the skills on offer; empty once the matcher has learnt better
    required("matches", JSON),  # [[skill id, score]], best first
)

unexamined = Table(
    "unexamined",
    metadata,
    owned_by("session_id", "sessions", primary_key=True),
    required("due", Float, index=True),  # in the future while its last turn may still be running
)

signals = Table(
    "signals",
    metadata,
    owned_by("prompt_id", "prompts", primary_key=True),  # the correction itself
    owned_by("skill_id", "skills"),
    required("kind", Text),
    required("at", Float, index=True),
    required("consumed", Boolean, "0"),
)

nudges = Table(
    "nudges",  # by the agent's id for the session, whose row may not exist yet
    metadata,
    required("agent", Text, primary_key=True),
    required("external_id", Text, primary_key=True),
    owned_by("skill_id", "skills", primary_key=True),
    required("at", Float),
    Index("nudges_in_session", "external_id"),
)
