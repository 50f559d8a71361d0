"""Turns one old session's rows into records, keeping apart what the old rows know and what they only guess."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePath

from selftuned.agents.claude_code.prompts import typed_text
from selftuned.agents.protocol import Agent
from selftuned.agents.records import Activity, Batch, Mode, Prompt, Session, Use
from selftuned.base.text import digest
from selftuned.store.tables.timeline import GUESSED, UNKNOWN_PROMPT
from selftuned.transfer.original.rows import Row

_FIRST_AGENT = "claude_code"  # rows from before there were others name none
_SUBAGENT = "agent-"
_CLOCK_SLACK = 2


def read_session(rows: list[Row], agents: Mapping[str, Agent]) -> tuple[Agent, Batch]:
    said = [word for row in rows for word in (row.platform, row.source)]
    agent = agents[next((name for word in said for name in agents if word.startswith(name)), _FIRST_AGENT)]
    session, own = rows[0].session_id, not rows[0].session_id.startswith(_SUBAGENT)
    transcript = PurePath(next((row.transcript_path for row in rows if row.transcript_path), ""))
    if not own and transcript.parent.name == "subagents":
        session = transcript.parent.parent.name
    prompts = _prompts(session, rows) if own else []  # the model, not the user, writes a subagent's
    batch = Batch(prompts=prompts, uses=_uses(session, rows, prompts, agent))
    for row in [row for row in rows if row.kind == "telemetry"][-1:]:
        # The old token counts are inflated, so they stay behind.
        totals = Activity(session, _key(row.session_id), row.at, UNKNOWN_PROMPT, ended_at=row.at, tools=row.tool_calls)
        totals.errors = row.errors_encountered
        batch.activities.append(totals)
    if batch.prompts or batch.uses or batch.activities:
        batch.sessions.append(Session(session, next((row.cwd for row in rows if row.cwd), ""), rows[0].at))
    return agent, batch


def _key(*parts: object) -> str:
    """Without the session, so that what a fork copied is stored once."""
    return f"moved:{digest(repr(parts))}"


def _prompts(session: str, rows: list[Row]) -> list[Prompt]:
    """A hook and a sync each logged a prompt under their own time, so it was typed as often as the fuller one says."""
    logged = [row for row in rows if row.kind == "query"]
    times, texts = {row.at for row in logged}, {row.query.strip() for row in logged}
    logged += [row for row in rows if row.kind == "prompt" and row.at not in times and row.query.strip() not in texts]
    sightings: dict[str, dict[str, set[float]]] = defaultdict(lambda: defaultdict(set))
    for row in logged:
        if text := typed_text(row.query):
            sightings[text.strip()][row.source].add(row.at)
    found = []
    for text, by_source in sightings.items():
        fullest = max(by_source, key=lambda source: (len(by_source[source]), source.endswith("_replay"), bool(source)))
        found += [Prompt(session, _key(at, text), at, text) for at in by_source[fullest]]
    return sorted(found, key=lambda prompt: prompt.at)


def _uses(session: str, rows: list[Row], prompts: list[Prompt], agent: Agent) -> list[Use]:
    """Only the repair pass tied a use to the right prompt. Any other row shows only that the session had one."""
    reports: dict[tuple[str, bool], list[Row]] = defaultdict(list)
    for row in rows:
        # To an agent that loads by reading, a read is a trigger, so a row that denies one cannot be stored as a read.
        if row.kind == "use" and row.skill_name and (row.triggered or not agent.loads_by_reading):
            reports[row.skill_name, row.triggered].append(row)
    found = []
    for reported in reports.values():
        repaired = {row.at: row for row in reported if row.source.endswith("_repair")}
        found += [_use(session, row, _cause(row, prompts), agent) for row in repaired.values()]
        if not repaired:
            guess = _use(session, reported[0], UNKNOWN_PROMPT, agent)
            guess.key = GUESSED + _key(session, guess.name, guess.mode)
            found.append(guess)
    return found


def _cause(row: Row, prompts: list[Prompt]) -> str:
    text = row.query.strip()
    earlier = [prompt for prompt in prompts if prompt.text == text and prompt.at <= row.at + _CLOCK_SLACK]
    return earlier[-1].key if earlier else UNKNOWN_PROMPT


def _use(session: str, row: Row, prompt_key: str, agent: Agent) -> Use:
    only_read = not row.triggered or (row.invocation_mode == "implicit" and row.source.endswith("_replay"))
    mode: Mode = "read" if only_read or agent.loads_by_reading else "model"
    path = row.skill_path if row.skill_path.startswith("/") else None
    return Use(session, _key(row.at, row.skill_name, mode), row.at, row.skill_name, mode, path, prompt_key)
