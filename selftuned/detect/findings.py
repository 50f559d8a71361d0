"""Decides what one session shows: its triggers, its likely misses, and the prompts that its corrections are about."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from selftuned.catalogue.snapshot import Skill
from selftuned.detect.diagnosis import REWRITABLE
from selftuned.detect.evidence import Loaded
from selftuned.detect.matcher.types import SHORTLIST, SUSPECT
from selftuned.detect.remarks import Correction
from selftuned.detect.signals import Kind
from selftuned.detect.taxonomy import classify
from selftuned.detect.turns import Load, Turn

_LOOK_BACK = 3  # requests that a correction may be about
_RIGHT_AFTER_SECONDS = 600


@dataclass
class Finding:
    """The columns of `findings` that examination owns."""

    prompt_id: int
    skill_id: int
    at: float
    type: str
    loaded: Loaded = ""
    score: float = 0.0
    suspect: bool = False
    cause: str = ""
    rival_id: int | None = None
    correction: bool | None = None


@dataclass(frozen=True)
class Complaint:
    prompt_id: int
    skill_id: int
    kind: Kind
    at: float


class Reading:
    """`settled` holds the pairs of prompt and skill that have a label or a verdict, which keep their finding."""

    def __init__(self, turns: list[Turn], skills: Mapping[int, Skill], settled: Mapping[int, Iterable[int]]) -> None:
        self.findings: dict[tuple[int, int], Finding] = {}
        self.complaints: list[Complaint] = []
        self._skills = skills
        self._requests: list[Turn] = []
        self._in_context: dict[int, set[int]] = {}  # by request: the skills loaded before it or for it
        self._chosen: dict[int, list[int]] = {}  # by request: the skills that the model loaded for it
        self._follow(turns)
        for turn in self._requests:
            self._suspect(turn)
        for turn in turns:
            for skill_id in settled.get(turn.prompt_id, ()):
                self._finding(turn, skill_id)
        by_id = {turn.prompt_id: turn for turn in turns}
        for finding in self.findings.values():
            if not finding.loaded:
                self._diagnose(by_id[finding.prompt_id], finding)

    def _follow(self, turns: list[Turn]) -> None:
        loaded: set[int] = set()
        request = None  # the one that the conversation is still about
        for turn in turns:
            if turn.role == "request":
                request = turn
                self._requests.append(turn)
                self._in_context[turn.prompt_id] = set(loaded)
            self._hear(turn, request, loaded)
            if turn.role not in ("request", "follow_up"):
                request = None
            for load in turn.loads:
                # After "shall I?" and "yes", the skill fired for the request.
                self._note_load(request or turn, load, load.skill_id in loaded)
                loaded.add(load.skill_id)
            if turn.compacted:
                loaded = set()

    def _note_load(self, turn: Turn, load: Load, again: bool) -> None:
        finding = self._finding(turn, load.skill_id)
        if finding.loaded:
            return
        if turn.correction in (Correction("unwanted", load.skill_id), Correction("barred", load.skill_id)):
            finding.loaded, finding.correction = "description", False
        elif turn.role != "request":
            finding.loaded = "typed"
        else:
            finding.loaded = "again" if again else "nudged" if load.nudged else "description"
            self._in_context[turn.prompt_id].add(load.skill_id)
            self._chosen.setdefault(turn.prompt_id, []).append(load.skill_id)

    def _hear(self, turn: Turn, request: Turn | None, loaded: set[int]) -> None:
        kind, named = (turn.correction.kind, turn.correction.skill_id) if turn.correction else (None, None)
        then_loaded = next((load.skill_id for load in turn.loads), None)
        if turn.role == "command" or kind == "asked":
            wanted = then_loaded if turn.role == "command" else named
            if request and wanted is not None and wanted not in loaded:
                self._hear_command(turn, request, wanted)
        elif kind == "missed":
            self._hear_missed(turn, named if named is not None else then_loaded, loaded)
        elif kind == "unwanted":
            self._hear_unwanted(turn, named)

    def _hear_command(self, turn: Turn, request: Turn, skill_id: int) -> None:
        """`/commit` after "fix the bug" is the next step, so only a skill that fits the request corrects it."""
        is_late = turn.at - request.ended_at > _RIGHT_AFTER_SECONDS
        if is_late or skill_id not in self._skills or request.offer.cause(skill_id) == "manual_only":
            return
        repeats_it = request.text.strip().casefold() in turn.text.casefold()
        if repeats_it or request.score(skill_id) >= SUSPECT:
            self._charge(turn, request, skill_id, "miss")
        elif request.prompt_id not in self._chosen:
            self._finding(request, skill_id).suspect = request.score(skill_id) >= SHORTLIST

    def _hear_missed(self, turn: Turn, skill_id: int | None, loaded: set[int]) -> None:
        recent = self._requests[-_LOOK_BACK:][::-1]
        if skill_id is None:
            fitting = (match.skill_id for request in recent for match in request.matches or [])
            skill_id = next((it for it in fitting if it not in loaded), None)
        if skill_id is None or skill_id not in self._skills:
            return
        likely = [request for request in recent if request.score(skill_id) >= SHORTLIST]
        request = next(iter(likely or recent), None)
        if request is None or skill_id not in self._chosen.get(request.prompt_id, []):
            self._charge(turn, request, skill_id, "miss")

    def _hear_unwanted(self, turn: Turn, skill_id: int | None) -> None:
        for request in self._requests[-_LOOK_BACK:][::-1]:
            for chosen in self._chosen.get(request.prompt_id, []):
                if skill_id in (None, chosen):
                    return self._charge(turn, request, chosen, "false_trigger")
        return None if skill_id is None else self._charge(turn, None, skill_id, "false_trigger")

    def _charge(self, correction: Turn, request: Turn | None, skill_id: int, kind: Kind) -> None:
        self.complaints.append(Complaint(correction.prompt_id, skill_id, kind, correction.at))
        if request:
            self._finding(request, skill_id).correction = kind == "miss"

    def _suspect(self, turn: Turn) -> None:
        if turn.running or not turn.answered or not turn.matches:
            return
        in_context, chosen = self._in_context[turn.prompt_id], self._chosen.get(turn.prompt_id, [])
        best = turn.matches[0]
        if best.skill_id in in_context and best.skill_id not in chosen:
            return
        # If the user has said which skill it needed, that is better than a guess at another.
        charged = (self.findings.get((turn.prompt_id, it.skill_id)) for it in self.complaints)
        is_explained = any(finding and finding.correction for finding in charged)
        for match in turn.matches:
            if match.skill_id not in in_context and match.skill_id in self._skills:
                finding = self._finding(turn, match.skill_id)
                finding.suspect |= match is best and match.score >= SUSPECT and not is_explained

    def _diagnose(self, turn: Turn, finding: Finding) -> None:
        finding.cause = turn.offer.cause(finding.skill_id)
        if finding.cause in REWRITABLE and (chosen := self._chosen.get(turn.prompt_id)):
            finding.cause, finding.rival_id = "sibling", chosen[0]

    def _finding(self, turn: Turn, skill_id: int) -> Finding:
        key = (turn.prompt_id, skill_id)
        if key not in self.findings:
            kind = classify(turn.text, self._skills[skill_id].name if skill_id in self._skills else "", needed=True)
            self.findings[key] = Finding(*key, turn.at, kind, score=turn.score(skill_id))
        return self.findings[key]
