"""What the named hooks must remember across restarts."""

from sqlalchemy import Column, Float, ForeignKey, Table, Text

from selftuned.store.tables.columns import metadata, required, serial

reviews = Table(
    "reviews",  # deploys that the user has looked at, which lifts the change guard
    metadata,
    Column("proposal_id", Text, ForeignKey("proposals.id", ondelete="CASCADE"), primary_key=True),
    required("at", Float),
)

suggestions = Table(
    "suggestions",  # those made lately
    metadata,
    serial(),
    required("at", Float),
    required("rule", Text),
    required("session", Text),  # the agent's own id for it
    required("skill", Text),  # empty for one about the session alone
)
