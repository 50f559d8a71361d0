"""The daemon, its settings, its database and its models."""

import os
from collections.abc import Iterator

from sqlalchemy import select

from selftune_client import __version__
from selftuned.base.bundled import SENTENCE_MODEL
from selftuned.models.backends import backend_for
from selftuned.runtime.context import Runtime
from selftuned.setup.checks.check import Check, failed, passed, warning
from selftuned.store.database import damage_remedy
from selftuned.store.tables.daemon import model_calls

_CALL_REMEDIES = {
    "NOT_LOGGED_IN": "Log in to it, or correct its key.",
    "USAGE_LIMIT": "Wait for the limit to reset; the loop resumes by itself.",
    "TIMEOUT": "Allow longer with `selftune config set models.timeout_seconds SECONDS`.",
    "BAD_OUTPUT": "Choose a stronger model with `selftune config set models.model NAME`.",
}


def check_daemon(runtime: Runtime) -> Iterator[Check]:
    yield passed("daemon", f"Version {__version__} is running as process {os.getpid()}.")
    runtime.settings_file.current()  # raises if they are not
    yield passed("settings", "Valid.", runtime.settings_file.path)


def check_database(runtime: Runtime) -> Iterator[Check]:
    with runtime.db.read() as connection:
        verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
        size = connection.exec_driver_sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        megabytes = size.scalar_one() / 1e6  # the file alone leaves out its log
    if verdict == "ok":
        yield passed("database", f"Intact, {megabytes:.1f} MB.", runtime.db.path)
    else:
        remedy = damage_remedy(runtime.db.path)
        yield failed("database", f"Damaged: {' '.join(verdict.split())}", remedy, runtime.db.path)


def check_matcher(runtime: Runtime) -> Iterator[Check]:
    if SENTENCE_MODEL.is_dir():
        yield passed("matcher", "The sentence model is installed, and runs offline.", SENTENCE_MODEL)
    else:
        remedy = (
            "Repeat the install with `--force-reinstall --no-cache-dir`, with huggingface.co in reach or with "
            "SELFTUNE_SENTENCE_MODEL set to a copy's folder. Then run `selftune daemon restart`."
        )
        yield warning("matcher", "This build has no sentence model, so it finds fewer misses.", remedy)


def check_backends(runtime: Runtime) -> Iterator[Check]:
    """It spends nothing, so a backend's health is that of its last real call."""
    for agent in runtime.present_agents():
        name = f"{agent.title} backend"
        if (chosen := backend_for(runtime, agent.name)) is None:
            put_on_path = (
                f"Put `{agent.command}` on PATH and run `selftune init`, or choose" if agent.runner else "Choose"
            )
            remedy = f"{put_on_path} a backend with `selftune config set models.backend NAME`."
            yield warning(name, "No model may see its prompts, so misses stay suspected and nothing evolves.", remedy)
            continue
        latest = select(model_calls.c.error).where(model_calls.c.backend == chosen[0]).order_by(model_calls.c.id.desc())
        with runtime.db.read() as connection:
            error = connection.scalar(latest.limit(1))
        if error:
            remedy = _CALL_REMEDIES.get(error, "Check that it works on its own; `selftune jobs` has the error.")
            yield warning(name, f"The last call to {chosen[0]} failed ({error}).", remedy)
        else:
            yield passed(name, f"{chosen[0]}, billed to {chosen[1].billing(runtime.settings.models.use_api_key)}.")
