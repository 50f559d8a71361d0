"""Takes out records that decode but cannot be true. One such record would otherwise fail every later sync."""

from selftuned.agents.records import Activity, Batch, Listing, Prompt, Use

LATEST = 1e10  # seconds from the epoch, either way: the year 2286
MAX_COUNT = 1 << 48  # so that sums of them still fit SQLite's integers
MAX_NAME = 4096  # of an id, a name or a path


def drop_unsound(batch: Batch) -> Batch:
    """What is dropped counts as damaged. A session is mended instead, since its folder decides what is excluded."""
    before = _size(batch)
    batch.prompts = [it for it in batch.prompts if _is_placed(it) and _is_name(it.key)]
    batch.uses = [it for it in batch.uses if _is_placed(it) and _is_name(f"{it.key}{it.name}{it.path}")]
    batch.activities = [it for it in batch.activities if _is_placed(it) and _is_possible(it)]
    batch.listings = [it for it in batch.listings if _is_placed(it)]
    batch.sessions = [it for it in batch.sessions if _is_name(it.id)]
    for session in batch.sessions:
        session.cwd = session.cwd.partition("\0")[0][:MAX_NAME]
        if not abs(session.at) < LATEST:
            session.at = min((it.at for it in batch.prompts if it.session == session.id), default=0.0)
    batch.damaged += before - _size(batch)
    return batch


def _size(batch: Batch) -> int:
    return len(batch.prompts) + len(batch.uses) + len(batch.activities) + len(batch.listings)


def _is_name(text: str) -> bool:
    return len(text) <= MAX_NAME and "\0" not in text


def _is_placed(record: Prompt | Use | Activity | Listing) -> bool:
    return abs(record.at) < LATEST and _is_name(record.session)


def _is_possible(work: Activity) -> bool:
    counts = abs(work.events) + abs(work.input_tokens) + abs(work.output_tokens)
    return counts < MAX_COUNT and abs(work.ended_at) < LATEST and "\0" not in "".join(work.edited)
