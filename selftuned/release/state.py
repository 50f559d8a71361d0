"""What is deployed right now, in memory. Get it with `runtime.part(Releases)`."""

import threading
from pathlib import Path

from selftuned.base.signals import Signal
from selftuned.release import ledger
from selftuned.release.ledger import Proposal
from selftuned.runtime.context import Runtime


class Releases:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.lock = threading.RLock()  # held from reading a proposal's state until its change is recorded
        self.changed = Signal()
        self.live: dict[Path, Proposal] = {}  # by real path of SKILL.md, its latest deploy; hooks may read it
        self.announce()

    def announce(self) -> None:
        """Call after a transaction that changed a proposal."""
        with self.lock:
            with self._runtime.db.read() as connection:
                self.live = {proposal.skill_path: proposal for proposal in reversed(ledger.deployed(connection))}
            self.changed.send()
