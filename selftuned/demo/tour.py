"""The real pipeline on a sample history. Only the model and the clock are stand-ins."""

import os
import random
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from selftuned.base.clock import DAY, HOUR
from selftuned.base.files import write_file
from selftuned.catalogue.catalogue import Catalogue
from selftuned.demo import sample
from selftuned.demo.standin.router import pick
from selftuned.demo.transcripts import append_turns
from selftuned.detect.confirm import confirm
from selftuned.detect.examine import catch_up
from selftuned.evolve.evolve import EvolveRequest, evolve
from selftuned.ingest.sync import SyncRequest, sync
from selftuned.release.deploy import DeployRequest, deploy
from selftuned.release.watch import WatchReport, WatchRequest, watch
from selftuned.reports.misses import MissesRequest, list_misses
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work

Step = tuple[str, dict[str, Any]]

_SESSIONS_BEFORE, _SESSIONS_AFTER = 60, 40
_SESSIONS_PER_LOOK, _MOST_LOOKS = 4, 10
_SESSION_GAP = 4 * HOUR
_JUDGE_CALLS = 8


class Tour:
    def __init__(self, home: Path, seed: int) -> None:
        self._home, self._chance = home, random.Random(seed)
        sessions = _SESSIONS_BEFORE + _SESSIONS_AFTER + _SESSIONS_PER_LOOK * _MOST_LOOKS
        self._now = time.time() - sessions * _SESSION_GAP - DAY
        self.runtime = Runtime(home / ".selftune", {"HOME": str(home), "PATH": str(home)}, lambda: self._now)
        standin = [sys.executable, "-P", "-m", "selftuned.demo.standin"]
        self.runtime.settings_file.change({"models.command": standin, "models.backend": "command"})
        for skill in sample.SKILLS:
            write_file(self._file_of(skill), skill.text.encode())
            os.utime(self._file_of(skill), (self._now, self._now))

    def steps(self) -> Iterator[Step]:
        name = sample.VAGUE.name
        prompts = self._live(_SESSIONS_BEFORE)
        yield "history", {"skills": len(sample.SKILLS), "sessions": _SESSIONS_BEFORE, "prompts": prompts}
        confirm(self._work(), max_calls=_JUDGE_CALLS)
        yield "misses", list_misses(self.runtime, MissesRequest(all=True)).model_dump(mode="json")
        evolved = evolve(self._work(), EvolveRequest(skill=name, validation_mode="judge"))
        yield "evolution", evolved.model_dump(mode="json")
        self._live(_SESSIONS_AFTER)
        yield "first_watch", self._watch().model_dump(mode="json")

        before = self._file_of(sample.VAGUE).read_bytes()
        harm = deploy(self._work(), DeployRequest(skill=name, description=sample.HARMFUL_DESCRIPTION))
        yield "harm", harm.model_dump(mode="json")
        for _ in range(_MOST_LOOKS):
            self._live(_SESSIONS_PER_LOOK)
            if (seen := self._watch()).rolled_back:
                break
        restored = self._file_of(sample.VAGUE).read_bytes() == before
        yield "second_watch", seen.model_dump(mode="json") | {"restored_exactly": restored}
        self._live(int((time.time() - self._now - HOUR) / _SESSION_GAP))

    def _live(self, sessions: int) -> int:
        """The sample user works, and the stand-in picks from the descriptions as they now are. Returns the prompts."""
        shown = self.runtime.part(Catalogue).refresh().shown("claude_code").values()
        listing = {it.view.name: it.text for it in shown if it.text is not None}
        count = 0
        for _ in range(sessions):
            turns = [(prompt, pick(prompt, listing)) for prompt in sample.session_prompts(self._chance)]
            session = str(uuid.UUID(int=self._chance.getrandbits(128), version=4))
            append_turns(self._home, self._home / "project", session, self._now + HOUR, turns, pace=20)
            self._now += _SESSION_GAP
            count += len(turns)
        sync(self._work(), SyncRequest())
        catch_up(self._work())
        return count

    def _watch(self) -> WatchReport:
        return watch(self._work(), WatchRequest(skill=sample.VAGUE.name, auto_rollback=True))

    def _work(self) -> Work:
        return Work(self.runtime)

    def _file_of(self, skill: sample.SampleSkill) -> Path:
        return self._home / ".claude/skills" / skill.name / "SKILL.md"
