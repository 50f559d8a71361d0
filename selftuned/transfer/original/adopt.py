"""Stores the old history, evolutions and runs. Doing it again adds nothing."""

import contextlib
import re

from selftuned.agents.records import Batch
from selftuned.base.files import write_file
from selftuned.base.secrets import mask_secrets
from selftuned.catalogue.catalogue import Catalogue
from selftuned.ingest.attribution import attach_uses
from selftuned.ingest.reading import mask_prompts
from selftuned.ingest.soundness import drop_unsound
from selftuned.ingest.timeline import store_batch
from selftuned.release.state import Releases
from selftuned.runtime.work import Work
from selftuned.store.tables.timeline import MOVED_IN
from selftuned.transfer.original.evolutions import add_evolution
from selftuned.transfer.original.rows import OldData, OldRows, stored_files
from selftuned.transfer.original.runs import add_runs
from selftuned.transfer.original.sessions import read_session
from selftuned.transfer.tally import Tally, tally

_RECORDS_PER_BATCH = 2000


def adopt_old_data(work: Work, data: OldData) -> tuple[Tally, list[str]]:
    """Returns what was added, and warnings."""
    runtime = work.runtime
    catalogue, releases = runtime.part(Catalogue), runtime.part(Releases)
    work.report("Reading the old data")
    with contextlib.closing(OldRows(data)) as rows:
        with runtime.db.write(durable=True) as connection:
            before = tally(connection)
            _store_sessions(work, rows)
        snapshot = catalogue.refresh()  # only now are the old sessions' projects, and so their skills, known
        with releases.lock, runtime.db.write(durable=True) as connection:
            for evolution in rows.grouped("proposal"):
                add_evolution(connection, snapshot, evolution)
            add_runs(connection, data)
            added = tally(connection, before)
    for folder, skill, text in stored_files(data.database) if data.database else []:
        if not (path := runtime.folder / folder / (re.sub(r"[^\w.-]", "-", skill)[:100] + ".json")).exists():
            write_file(path, mask_secrets(text).encode())
    catalogue.forget_rows()
    attach_uses(runtime)
    catalogue.refresh()
    releases.announce()
    runtime.history_changed.send()
    return added, rows.warnings


def _store_sessions(work: Work, rows: OldRows) -> None:
    agents, waiting = work.runtime.all_agents, dict[str, Batch]()

    def store(name: str) -> None:
        store_batch(work.runtime, agents[name], mask_prompts(drop_unsound(waiting.pop(name))), MOVED_IN)

    for session in rows.grouped("session"):
        work.report("Storing the old history")
        agent, found = read_session(session, agents)
        batch = waiting.setdefault(agent.name, Batch())
        for kind in ("sessions", "prompts", "uses", "activities"):
            getattr(batch, kind).extend(getattr(found, kind))
        if len(batch.prompts) + len(batch.sessions) >= _RECORDS_PER_BATCH:
            store(agent.name)
    for name in list(waiting):
        store(name)
