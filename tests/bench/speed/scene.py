"""A daemon on one history, in which cases are timed."""

import contextlib
import io
import itertools
import json
import os
import shlex
import string
import time
from unittest import mock

from selftune_client import cli, transport
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.release.proposals import record
from selftuned.runtime.context import Runtime
from selftuned.skills.editing import with_description
from tests.bench.speed import histories
from tests.bench.speed.hooks import claude_event
from tests.bench.speed.timing import scratch_box, timed
from tests.box import eventually


class CaseFailed(Exception):
    pass


@contextlib.contextmanager
def staged(sessions, skills, model, hub):
    with scratch_box() as box:
        histories.write_skills(box, skills)
        histories.write_claude(box, sessions)
        box.text("config", "set", "models.url", f"{model.url}/v1")
        box.text("config", "set", "models.backend", "openai")
        scene = Scene(box, hub, hub.json("add", f"member-{sessions}-{skills}")["token"])
        scene.first_sync = timed(scene.ask, "sync")
        scene.detection = timed(scene.ask, "misses")
        box.text("init", "--agent", "claude_code", "--no-service", "--no-autonomy")
        scene.ask("deploy --skill pptx --description 'Create slide decks and PowerPoint presentations.'")
        scene.ask("orchestrate --skill pdf --review-required")
        yield scene


class Scene:
    def __init__(self, box, hub, token):
        self.box, self._hub, self._token = box, hub, token
        self._numbers = itertools.count()
        self._archive = None

    def as_process(self, case):
        """The command's time, as a user would wait for it."""
        words = self._prepare(case)
        stdin = json.dumps(claude_event(self.box, "UserPromptSubmit")) if words[0] == "hook" else self._token
        start = time.perf_counter()
        done = self.box.run(*words, stdin=stdin)
        took = 1000 * (time.perf_counter() - start)
        _check(case, done.returncode, done.stderr)
        return took

    def as_requests(self, case):
        """The method, path and time of each request that the command makes. A job counts until it ends."""
        requests, send = [], transport._request

        def recorded(method, path, **content):
            start, mine = time.perf_counter(), len(requests)
            answer = send(method, path, **content)
            requests[mine:] = [(method, path, 1000 * (time.perf_counter() - start))]  # not its own polling
            return answer

        words = self._prepare(case)
        with mock.patch.object(transport, "_request", recorded):
            code, _, complaint = self._run_here(words)
        _check(case, code, complaint)
        return requests

    def over_http(self, case, client):
        method, path, *body = self.fill(case.text).split(" ", 2)
        self.settle()
        start = time.perf_counter()
        answer = client.request(method, path, json=json.loads(body[0]) if body else None)
        took = 1000 * (time.perf_counter() - start)
        if answer.is_error:
            raise CaseFailed(answer.text)
        return took

    def ask(self, text):
        _, answer, complaint = self._run_here([*shlex.split(self.fill(text)), "--json"])
        if not answer:
            raise CaseFailed(f"`{text}`: {complaint}")
        return json.loads(answer)

    def settle(self):
        """So that no case pays for the background work that an earlier one set off."""
        with self.box.http() as client:
            eventually(lambda: all(job["state"] != "running" for job in client.get("/jobs").json()["jobs"]), 600)
            client.post("/detection")

    def _prepare(self, case):
        words = shlex.split(self.fill(case.text))
        if case.before:
            self.ask(case.before)
        if self.box.socket.exists():
            self.settle()
        return words

    def fill(self, text):
        names = {name for _, name, _, _ in string.Formatter().parse(text) if name}
        return text.format(**{name: getattr(self, name)() for name in names})

    def _run_here(self, words):
        """The CLI's own code in this process, with the scratch home's environment."""
        transport._client.cache_clear()
        with (
            mock.patch.dict(os.environ, self.box.env, clear=True),
            mock.patch("sys.stdin", io.StringIO(self._token)),
            contextlib.chdir(self.box.project),
            contextlib.redirect_stdout(io.StringIO()) as out,
            contextlib.redirect_stderr(io.StringIO()) as err,
        ):
            return cli.run(words), out.getvalue(), err.getvalue()

    # What the cases' placeholders stand for.

    def description(self):
        return f"'Create Excel spreadsheets with formulas, in style {next(self._numbers)}.'"

    def new_folder(self):
        """The first is the project itself, where the later cases find the draft."""
        taken = (self.box.project / "draft").exists()
        return self.box.home / f"drafts-{next(self._numbers)}" if taken else self.box.project

    def deployed(self):
        return self.ask("deploy --skill xlsx --description {description}")["proposal_id"]

    def waiting(self):
        """Recorded from here, because no command is sure to end in a proposal."""
        with contextlib.closing(Runtime(self.box.state, self.box.env)) as runtime:
            skill = find_skill(runtime, SkillChoice(skill="deploy"))
            before = skill.real_path.read_bytes()
            files = {"before": before, "after": with_description(before, f"Ship service {next(self._numbers)}.")}
            return record(runtime, skill, **files, kind="description", origin="user", rationale="", evidence={}).id

    def prompt(self):
        return self.ask("misses --limit 1")["misses"][0]["prompt_id"]

    def run(self):
        runs = self.ask("runs --all")["runs"] or [self.ask("orchestrate --skill pdf --review-required")]
        return runs[0]["runId"]

    def doomed(self):
        session = self.box.add_session(["forget this one"]).stem
        self.ask("sync")
        return session

    def archive(self):
        self._archive = self.box.home / f"export-{next(self._numbers)}"
        return self._archive

    def last_archive(self):
        return self._archive or (self.ask("export --output {archive}") and self._archive)

    def hub(self):
        return self._hub.url

    def ticket(self):
        return self.ask("dashboard --no-open")["url"].partition("ticket=")[2]


def _check(case, code, complaint):
    if code and not (case.verdict and "Error" not in complaint):
        raise CaseFailed(complaint.strip() or f"It exited with {code}.")
