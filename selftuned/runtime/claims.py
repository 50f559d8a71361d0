"""Which skills a job is evolving or evaluating right now. Two jobs never work on one skill."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from selftuned.base.errors import SelftuneError
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work


@dataclass(frozen=True)
class Claim:
    name: str
    work: Work


class Claims:
    def __init__(self, runtime: Runtime) -> None:
        self.by_real_path: dict[Path, Claim] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def hold(self, work: Work, name: str, real_path: Path) -> Iterator[None]:
        """A job may claim a skill again while it holds it."""
        mine = Claim(name, work)
        with self._lock:
            held = self.by_real_path.setdefault(real_path, mine)
        if held.work is not work:
            job = held.work.job_id
            remedy = f"Wait for it with `selftune jobs follow {job}`, or stop it with `selftune jobs cancel {job}`."
            raise SelftuneError("SKILL_BUSY", f"Job {job} is already working on {name}.", remedy, retryable=True)
        try:
            yield
        finally:
            if held is mine:
                del self.by_real_path[real_path]
