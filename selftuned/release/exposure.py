"""Which side of a deploy each prompt was on, going by the text that its agent was really shown."""

import html
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select

from selftuned.detect.evidence import skills_loaded_at
from selftuned.release import ledger
from selftuned.release.ledger import Version
from selftuned.runtime.context import Runtime
from selftuned.store.queries import among
from selftuned.store.tables.releases import proposals
from selftuned.store.tables.skills import descriptions
from selftuned.store.tables.timeline import listings, offers, prompts, sessions

# `earlier`: before the deploy, but under some other description than the one that it replaced.
Side = Literal["earlier", "before", "after"]


@dataclass(frozen=True)
class Seen:
    side: Side
    at: float
    repeats: tuple[int, str]  # the same for one prompt typed again in one session


class Exposure:
    def __init__(self, runtime: Runtime, connection: Connection, version: Version, names: set[str]) -> None:
        """`names` are those under which the agents list the skill."""
        assert version.deployed_at is not None
        self._connection, self._names, self._loaded_at = connection, names, skills_loaded_at(runtime)
        self.deployed_at = version.deployed_at.timestamp()
        self._old, self._new = _plain(version.description_before), _plain(version.description_after)
        rows = connection.execute(select(descriptions).where(descriptions.c.skill_id == version.skill_id))
        dated = [(row.since, _plain(row.text)) for row in rows] + [(self.deployed_at, self._new)]
        self._texts = sorted(dated, key=lambda entry: entry[0])
        self._undone = [
            (other.deployed_at.timestamp(), other.ended_at.timestamp())
            for other in ledger.find(connection, proposals.c.skill_id == version.skill_id)
            if other.state == "rolled_back" and other.deployed_at and other.ended_at
        ]

    def sides(self, prompt_ids: Iterable[int]) -> dict[int, Seen]:
        """By prompt id. A prompt that says nothing about either text is left out."""
        columns = prompts.c.id, prompts.c.session_id, prompts.c.at, prompts.c.digest, self._loaded_at.label("loaded_at")
        query = select(*columns).select_from(prompts).join(sessions).where(among(prompts.c.id, prompt_ids))
        rows = self._connection.execute(query).all()
        recorded = self._recorded({row.session_id for row in rows})
        found = {}
        for row in rows:
            text: str | None = self._text_at(row.loaded_at)
            if listed := [entry for at, entry in recorded[row.session_id] if at <= row.at]:
                text = self._identify(listed[-1], self._text_at(row.loaded_at))
            if side := self._side(text, row.at):
                found[row.id] = Seen(side, row.at, (row.session_id, row.digest))
        return found

    def _side(self, text: str | None, at: float) -> Side | None:
        if text is None or any(start <= at < end for start, end in self._undone):
            return None
        if at >= self.deployed_at:
            return "after" if text == self._new else None
        return "before" if text == self._old else "earlier"

    def _text_at(self, at: float) -> str:
        if position := bisect_right(self._texts, at, key=lambda entry: entry[0]):
            return self._texts[position - 1][1]
        return self._old if self._texts[0][1] == self._new else self._texts[0][1]

    def _identify(self, listed: str | None, on_disk: str) -> str | None:
        """The description behind a listing's entry, which an agent may have cut short or added to."""
        if not listed:  # a change to the body still matters, and so does a longer text, which may be why it was dropped
            is_crowded_out = listed is not None and len(self._new) > len(self._old)
            return on_disk if self._old == self._new or is_crowded_out else None
        known = [on_disk, self._old, *(text for _, text in self._texts)]
        if listed in known:
            return listed
        extended = [text for text in known if text and listed.startswith(text)]
        cut = [text for text in known if text.startswith(listed.rstrip(".… "))]
        return cut[0] if cut else max(extended, key=len, default=listed)

    def _recorded(self, session_ids: set[int]) -> dict[int, list[tuple[float, str | None]]]:
        """For each session, what its listings said of the skill from each moment on. None: they held names alone."""
        query = select(offers).where(among(offers.c.session_id, session_ids)).order_by(offers.c.at)
        offered = self._connection.execute(query).all()
        wanted = select(listings).where(among(listings.c.id, {offer.listing_id for offer in offered}))
        entries = {listing.id: listing.entries for listing in self._connection.execute(wanted)}
        described = {key for key, listed in entries.items() if any(entry.get("description") for entry in listed)}
        describing = {offer.session_id for offer in offered if offer.listing_id in described}
        texts = {
            key: _plain(entry.get("description") or "")
            for key, listed in entries.items()
            for entry in listed
            if entry["name"] in self._names
        }
        recorded = defaultdict(list)
        for offer in offered:
            if offer.complete or offer.listing_id in texts:
                text = texts.get(offer.listing_id, "") if offer.session_id in describing else None
                recorded[offer.session_id].append((offer.at, text))
        return recorded


def _plain(text: str) -> str:
    """As listings are read: they wrap lines and escape markup."""
    return " ".join(html.unescape(text).split())
