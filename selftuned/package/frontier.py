"""What is known of a skill's versions: which were measured, which were accepted, and which is the best."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection, insert, select, update

from selftuned.base.views import View
from selftuned.package.evaluator import Evaluation
from selftuned.runtime.context import Runtime
from selftuned.store.queries import among
from selftuned.store.tables.packages import package_candidates as candidates
from selftuned.store.tables.packages import package_searches
from selftuned.store.tables.releases import proposals

Method = Literal["author", "reflective", "targeted", "deterministic", "merged"]
_REMEMBERED = 10


class Candidate(View):
    candidate_id: str = Field(description="The fingerprint of the whole package.")
    parent_candidate_id: str | None = None
    generation: int = 0
    surface: Literal["routing", "body", "package"] = "package"
    method: Method = "author"
    rationale: str = ""
    decision: Literal["root", "accepted", "rejected", "not_measured"] = "root"
    reason: str = ""
    evaluation: Evaluation | None = None
    content: bytes = Field(b"", exclude=True)


class Frontier:
    """The versions that the author wrote, and the candidates that were proven better than their parent."""

    def __init__(self, runtime: Runtime, skill_id: int) -> None:
        self._runtime, self._skill_id = runtime, skill_id
        self._mine = candidates.c.skill_id == skill_id

    def get(self, fingerprint: str) -> Candidate | None:
        return next(iter(self._find(candidates.c.candidate_id == fingerprint)), None)

    def size(self) -> int:
        with self._runtime.db.read() as connection:
            members = select(candidates.c.candidate_id).where(self._mine, candidates.c.decision != "rejected")
            return len(connection.scalars(members).all())

    def winners_after(self, fingerprint: str) -> list[Candidate]:
        """Each built on the one before. One that the user turned down or rolled back ends the line."""
        refused = select(proposals.c.id).where(
            proposals.c.id == candidates.c.proposal_id, proposals.c.state.in_(["rejected", "rolled_back"])
        )
        line: dict[str, Candidate] = {}
        while found := self._find(candidates.c.parent_candidate_id == fingerprint, candidates.c.won, ~refused.exists()):
            fingerprint = found[0].candidate_id
            if line.setdefault(fingerprint, found[0]) is not found[0]:  # two machines' records can form a ring
                break
        return list(line.values())

    def known(self, basis: str) -> set[str]:
        """The fingerprints that need no measuring. What was rejected gets a new hearing on new evidence."""
        settled = (candidates.c.decision != "rejected") | (candidates.c.basis == basis)
        with self._runtime.db.read() as connection:
            return set(connection.scalars(select(candidates.c.candidate_id).where(self._mine, settled)))

    def children(self, parent: str, surface: str) -> list[Candidate]:
        return self._find(candidates.c.parent_candidate_id == parent, candidates.c.surface == surface)

    def was_searched(self, fingerprint: str) -> bool:
        searches = package_searches.c
        either = (searches.parent_candidate_id == fingerprint) | (searches.winner_candidate_id == fingerprint)
        with self._runtime.db.read() as connection:
            return bool(connection.scalar(select(searches.id).where(searches.skill_id == self._skill_id, either)))

    def note_evaluation(self, version: Candidate) -> None:
        """A version that is known already keeps its place in the lineage."""
        with self._runtime.db.write() as connection:
            self._note_evaluation(connection, version)

    def note_search(self, row: dict[str, Any], parent: Candidate, evaluated: Sequence[Candidate], basis: str) -> None:
        with self._runtime.db.write() as connection:
            self._note_evaluation(connection, parent)
            for it in evaluated:
                if it.decision != "not_measured":
                    values = self._row(it) | {"basis": basis, "won": it.candidate_id == row["winner_candidate_id"]}
                    connection.execute(insert(candidates).prefix_with("OR REPLACE").values(values))
            connection.execute(insert(package_searches).values(**row, skill_id=self._skill_id, at=self._runtime.now()))

    def note_proposal(self, line: Sequence[Candidate], proposal_id: str) -> None:
        chosen = among(candidates.c.candidate_id, [it.candidate_id for it in line])
        with self._runtime.db.write() as connection:
            connection.execute(update(candidates).where(self._mine, chosen).values(proposal_id=proposal_id))

    def _note_evaluation(self, connection: Connection, version: Candidate) -> None:
        row = self._row(version)
        connection.execute(insert(candidates).prefix_with("OR IGNORE").values(**row, basis="", won=False))
        same = candidates.c.candidate_id == version.candidate_id
        connection.execute(update(candidates).where(self._mine, same).values(evaluation=row["evaluation"]))

    def _row(self, it: Candidate) -> dict[str, Any]:
        stored = {"content": it.content, "skill_id": self._skill_id, "at": self._runtime.now()}
        return it.model_dump(mode="json") | stored

    def _find(self, *conditions: Any) -> list[Candidate]:
        """Newest first."""
        query = select(candidates).where(self._mine, *conditions).order_by(candidates.c.at.desc()).limit(_REMEMBERED)
        with self._runtime.db.read() as connection:
            return [Candidate.model_validate(row) for row in connection.execute(query)]
