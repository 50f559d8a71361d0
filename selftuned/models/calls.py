"""A job's access to models. Get it with `work.part(Models)`."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any, TypeVar

from sqlalchemy import Connection, delete, insert, select

from selftuned.agents import failures
from selftuned.agents.failures import ModelError
from selftuned.agents.protocol import Call, Outcome, Runner, StagedSkill
from selftuned.base.clock import DAY
from selftuned.base.secrets import mask_secrets
from selftuned.base.text import counted, digest
from selftuned.models.backends import backend_for, runner_for
from selftuned.models.budget import Budget
from selftuned.models.questions import Answer, Question
from selftuned.runtime.work import Work
from selftuned.store.facts import count_forgettings
from selftuned.store.tables.daemon import model_answers

Item = TypeVar("Item")
Result = TypeVar("Result")

CACHE_SECONDS = 30 * DAY  # the model behind a name changes
FAILURES_IN_A_ROW = 5


class Models:
    """`agent` is the one that the prompts were typed into. A different `sample` asks again rather than recall."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._runtime = work.runtime
        self._budget = work.runtime.part(Budget)
        self._lock = threading.Lock()
        self._failures_in_a_row = 0
        self._announced = 0
        with work.runtime.db.read() as connection:
            self._forgettings = count_forgettings(connection)
        self._stop_at: int | None = None
        self.limit = work.runtime.settings.budget.command_calls
        self.model = work.runtime.settings.models.model or None
        self.calls = 0  # really made: recalled answers are free
        self.tokens = 0
        self.last_failure: ModelError | None = None

    def can_ask(self, agent: str) -> bool:
        return backend_for(self._runtime, agent) is not None

    def can_replay(self, agent: str) -> bool:
        return runner_for(self._runtime, agent) is not None

    def calls_left(self) -> int:
        if self._work.unattended:
            return self._budget.unattended_calls_left(self._work.job_id)
        return self.limit - self.calls

    def reserve(self, wanted: int, at_least: int) -> int:
        """Set calls aside before starting, and tell the user. Returns how many fit; raises if too few do."""
        if self._work.unattended:
            return self._budget.reserve(self._work, wanted, at_least)
        if self.calls_left() < at_least:
            raise self._over_limit()
        granted = min(wanted, self.calls_left())
        if self.calls + granted > self._announced:  # a step within an estimate needs none of its own
            self._announced = self.calls + granted
            self._work.notices.append(f"This takes at most {counted(granted, 'model call')}; cached answers are free.")
        return granted

    @contextlib.contextmanager
    def at_most(self, calls: int) -> Iterator[None]:
        """Inside, the call after that many is refused. Those that fail count too."""
        self._stop_at = self.calls + calls
        try:
            yield
        finally:
            self._stop_at = None

    def start_afresh(self) -> None:
        """The failures so far say nothing of what comes next, such as a subject that may use another backend."""
        with self._lock:
            self._failures_in_a_row = 0

    def ask(self, agent: str, question: Question[Answer], sample: int = 0) -> Answer:
        chosen = backend_for(self._runtime, agent)
        if chosen is None:
            raise self._no_backend(agent)
        name, backend = chosen
        system, prompt, settings = question.system, question.prompt, self._runtime.settings.models

        def complete() -> tuple[Any, int]:
            outcome = backend.complete(system, prompt, question.schema, self._call(self.model))
            if (answer := question.read(outcome.text)) is None:
                raise failures.bad_output("The model", outcome.text)
            return answer.model_dump(mode="json"), outcome.tokens

        identity = [settings.url, settings.command, self.model, system, prompt, sample]
        return question.answer.model_validate(self._cached(name, question.task, identity, complete))

    def replay(self, agent: str, prompt: str, skills: Sequence[StagedSkill], target: str, sample: int = 0) -> Outcome:
        identity = [prompt, target, [(skill.name, digest(skill.content)) for skill in skills], sample]
        return self._launch(agent, "replay", identity, lambda runner, call: runner.replay(prompt, skills, target, call))

    def perform(self, agent: str, prompt: str, skills: Sequence[StagedSkill], sample: int | str = 0) -> Outcome:
        """If the skills' other files matter, make their fingerprint part of `sample`."""
        identity = [prompt, [(skill.name, digest(skill.content)) for skill in skills], sample]
        return self._launch(agent, "perform", identity, lambda runner, call: runner.perform(prompt, skills, call))

    def each(self, message: str, measure: Callable[[Item], Result], items: Sequence[Item]) -> list[Result | None]:
        """Several at once, in order. None means "not measured". An error that would only repeat is raised."""

        def attempt(item: Item) -> Result | None:
            try:
                return measure(item)
            except ModelError as error:
                if not error.retryable:
                    raise
                return None

        results: list[Result | None] = []
        self._work.report(message, 0, len(items))
        pool = ThreadPoolExecutor(self._runtime.settings.models.parallel)
        try:
            for result in pool.map(attempt, items):
                results.append(result)
                self._work.report(message, len(results), len(items))
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def _launch(self, agent: str, purpose: str, identity: list[Any], run: Callable[[Runner, Call], Outcome]) -> Outcome:
        runner = runner_for(self._runtime, agent)
        if runner is None:
            raise self._no_backend(agent)

        def launch() -> tuple[Any, int]:
            outcome = run(runner, self._call(None))
            return asdict(outcome) | {"text": mask_secrets(outcome.text)}, outcome.tokens

        stored = self._cached(agent, purpose, identity, launch)
        return Outcome(stored["text"], tuple(stored["fired"]), tuple(stored["tools"]), stored["tokens"])

    def _cached(self, backend: str, purpose: str, identity: list[Any], call: Callable[[], tuple[Any, int]]) -> Any:
        self._work.stop_if_cancelled()
        key, now = digest(json.dumps([backend, purpose, identity])), self._runtime.now()
        fresh = model_answers.c.at > now - CACHE_SECONDS
        with self._runtime.db.read() as connection:
            self._stop_if_forgotten(connection)
            answer = connection.scalar(select(model_answers.c.answer).where(model_answers.c.digest == key, fresh))
        if answer is None:
            answer = self._paid(backend, purpose, call)
            with self._runtime.db.write() as connection:
                self._stop_if_forgotten(connection)
                connection.execute(delete(model_answers).where(~fresh))
                connection.execute(
                    insert(model_answers).prefix_with("OR REPLACE").values(digest=key, at=now, answer=answer)
                )
        return answer

    def _paid(self, backend: str, purpose: str, call: Callable[[], tuple[Any, int]]) -> Any:
        with self._lock:
            self._stop_if_hopeless()
            charge = self._budget.open_call(self._work, backend, purpose)
            self.calls += 1
        try:
            answer, tokens = call()
        except Exception as error:
            self._budget.close_call(charge, 0, error)
            if isinstance(error, ModelError):
                with self._lock:
                    self.last_failure = error
                    self._failures_in_a_row += 1
            raise
        self._budget.close_call(charge, tokens)
        with self._lock:
            self.tokens += tokens
            self._failures_in_a_row = 0
        return answer

    def _stop_if_forgotten(self, connection: Connection) -> None:
        """The job may hold prompts that the user has just had erased: none is sent on, and no answer is kept."""
        if count_forgettings(connection) != self._forgettings:
            raise ModelError("HISTORY_FORGOTTEN", "History was forgotten while this job ran.", "Run it again.")

    def _stop_if_hopeless(self) -> None:
        if not self._work.unattended and self.calls >= self.limit:
            raise self._over_limit()
        if self._stop_at is not None and self.calls >= self._stop_at:
            remedy = "Run it again: the answers so far are cached, and free."
            raise ModelError("MAX_CALLS", "It stopped at --max-calls, with nothing changed.", remedy)
        if self.last_failure and self._failures_in_a_row >= FAILURES_IN_A_ROW:
            message = f"Not measured: {FAILURES_IN_A_ROW} calls in a row failed. {self.last_failure.message}"
            raise ModelError(self.last_failure.code, message, self.last_failure.suggestion)

    def _call(self, model: str | None) -> Call:
        settings = self._runtime.settings.models
        return Call(settings.timeout_seconds, self._work.cancelled, model, settings.use_api_key)

    def _over_limit(self) -> ModelError:
        message = f"This command needs more than its limit of {counted(self.limit, 'model call')}."
        return ModelError("BUDGET", message, "Raise it with `selftune config set budget.command_calls N`.")

    def _no_backend(self, agent_name: str) -> ModelError:
        chosen = self._runtime.settings.models.backend
        agent = self._runtime.agent(chosen if chosen in self._runtime.agents else agent_name)
        if agent.runner:
            return failures.not_installed(agent.title, agent.command)
        message = f"{agent.title} cannot be driven safely, and its prompts go to no other provider unless you say so."
        return ModelError("NO_BACKEND", message, "Choose one with `selftune config set models.backend NAME`.")
