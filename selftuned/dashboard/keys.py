"""A link ends up in terminals, process lists and browser history, so it holds a ticket and never the token itself."""

import secrets
from collections.abc import Callable

from selftuned.base.errors import SelftuneError

TICKET_MINUTES = 15


class Keys:
    """They live in memory, for as long as one listener does."""

    def __init__(self, now: Callable[[], float]) -> None:
        self.token = secrets.token_urlsafe(32)
        self._now = now
        self._expiry: dict[str, float] = {}

    def issue_ticket(self) -> str:
        ticket = secrets.token_urlsafe(18)
        self._expiry[ticket] = self._now() + TICKET_MINUTES * 60
        return ticket

    def redeem(self, ticket: str) -> str:
        if self._expiry.pop(ticket, 0) < self._now():
            remedy = f"A link works once, within {TICKET_MINUTES} minutes. Run `selftune dashboard` for a new one."
            raise SelftuneError("LINK_SPENT", "This link has been used or has expired.", remedy)
        return self.token
