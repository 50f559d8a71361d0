"""What OpenClaw keeps about a session beside its transcript: in `session_nodes`, or formerly in `sessions.json`."""

from msgspec import Struct

from selftuned.agents.pi.transcript import State, Transcript
from selftuned.agents.records import Batch

HEADER_DELAY = 60.0  # the gateway may date a session's header a moment after its first prompt


class _Snapshot(Struct):
    prompt: str | None = None
    version: float | None = None  # when the skills were last seen to change, in milliseconds


class Indexed(Struct, rename="camel"):
    session_id: str = ""
    spawned_by: str | None = None
    skills_snapshot: _Snapshot | None = None

    def offer_skills(self, transcript: Transcript, state: State, batch: Batch) -> None:
        """Only the latest listing is kept, so it is claimed for no time before the skills last changed."""
        if (snapshot := self.skills_snapshot) and snapshot.prompt is not None:
            at = max((snapshot.version or 0) / 1000, state.started - HEADER_DELAY)
            transcript.offer(snapshot.prompt, at, state, batch)
