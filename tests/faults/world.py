"""What goes on around the daemon in the soak: agents, a user, a disk that fills and a model with moods."""

import collections
import contextlib
import itertools
import json
import random
import shlex
import subprocess
import sys
import threading

import httpx

from selftuned.skills.editing import with_description
from tests.box import Box
from tests.loop import topics

SENDERS = 16
BY_HAND = ("tempo", "lens")  # the user deploys and rolls back these, without a pause
BY_LOOP = ("pptx", "xlsx", "pantry", "voyage")
_DISK_SIZE = "128m"
_SETTINGS = """
[models]
backend = "command"
command = [{backend}]
timeout_seconds = 20
[budget]
daily_calls = 100000
daily_tokens = 1000000000
"""
_BACKEND = """#!/bin/sh
read mood < {mood}
echo "$mood" >> {calls}
case $mood in
hang) setsid sleep 9999 & sleep 9999 ;;
nonsense) printf 'Colourless {{"green": [ideas, \\377\\376 sleep' ;;
*) exec {python} -m selftuned.demo.standin ;;
esac
"""


class World:
    """The state, the skills and the scratch folders share one small disk. Needs a mount namespace of its own."""

    def __init__(self, folder, seed):
        self.folder, self.seed = folder, seed
        (folder / "home").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={_DISK_SIZE}", "soak", folder / "home"], check=True)
        self.box = box = Box(folder / "home")
        self.scratch = box.home / "tmp"
        box.env["TMPDIR"] = str(self.scratch)
        self.paths = {name: box.add_skill(name, topics.vague(name), topics.body(name)) for name in BY_HAND + BY_LOOP}
        self.originals = {name: path.read_bytes() for name, path in self.paths.items()}
        for made in self.scratch, box.state, folder / "transcripts":
            made.mkdir()
        (box.home / ".claude/projects").symlink_to(folder / "transcripts")  # the agents' own writes must succeed
        self._install()
        self.typed, self.wordings, self.acknowledged = [], set(), []
        self.tally, self.complaints = collections.Counter(), []
        self._counting, self._ending = threading.Lock(), threading.Event()

    def _install(self):
        places = {name: shlex.quote(str(self.folder / name)) for name in ("mood", "calls")}
        backend = self.folder / "backend"
        backend.write_text(_BACKEND.format(**places, python=shlex.quote(sys.executable)))
        backend.chmod(0o700)
        (self.folder / "calls").touch()
        self.set_mood("sane")
        (self.box.state / "config.toml").write_text(_SETTINGS.format(backend=json.dumps(str(backend))))
        self.box.text("init", "--agent", "claude_code", "--no-service")
        self._hooks = json.loads((self.box.home / ".claude/settings.json").read_text())["hooks"]

    def set_mood(self, mood):
        (self.folder / "next").write_text(f"{mood}\n")
        (self.folder / "next").replace(self.folder / "mood")

    def fill_disk(self, spare):
        with (self.box.home / "filler").open("wb", buffering=0) as filler:
            with contextlib.suppress(OSError):
                while filler.write(bytes(1 << 20)):
                    pass
            filler.truncate(max(0, filler.tell() - spare))

    def free_disk(self):
        (self.box.home / "filler").unlink(missing_ok=True)

    def count(self, what):
        with self._counting:
            self.tally[what] += 1

    def version(self, name, description):
        return with_description(self.originals[name], description)

    def ask(self, route, **fields):
        """The answer, or None if the daemon refused or died."""
        try:
            with self.box.http() as client:
                response = client.post(route, json=fields)
        except httpx.TimeoutException:
            self.complaints.append(f"{route} never answered")
            return None
        except httpx.TransportError:
            return None
        if response.status_code == 500:
            self.complaints.append(f"{route}: {response.text}")
        self.count(f"{route}: {'done' if response.is_success else response.json()['error']['code']}")
        return response.json() if response.is_success else None

    @contextlib.contextmanager
    def busy(self):
        """Everyone keeps at it until the block ends."""
        actors = [(self._type, 3.0)] * SENDERS + [(self._sync, 1.0), (self._run, 1.0)]
        actors += [(self._release, 0.1), (self._write_tests, 1.0)]
        threads = [threading.Thread(target=self._repeat, args=(number, *it)) for number, it in enumerate(actors)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._ending.set()
            for thread in threads:
                thread.join()

    def _repeat(self, number, act, longest_pause):
        chance = random.Random(f"{self.seed} {number}")
        for step in itertools.count():
            if self._ending.wait(chance.uniform(0, longest_pause)):
                return
            try:
                act(chance, f"{number}-{step}")
            except Exception as error:  # noqa: BLE001 (or a thread would die unseen)
                self.complaints.append(repr(error))

    def _type(self, chance, serial):
        """A prompt reaches the hook and the transcript in either order. A session holds up to ten."""
        name, session = chance.choice(BY_LOOP), f"session-{serial[:-1]}"
        text = f"{topics.prompts(name, 1, chance.random())[0]} (ticket {serial})"
        steps = [
            lambda: self._hook("UserPromptSubmit", session, prompt=text),
            lambda: self.box.add_session([text], session=session),
        ]
        for step in chance.sample(steps, 2):
            step()
        self.typed.append(text)
        self._hook("Stop", session)

    def _hook(self, event, session, **fields):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.box.project), **fields}
        command = self._hooks[event][0]["hooks"][0]["command"]
        done = subprocess.run(command, shell=True, input=json.dumps(payload).encode(), capture_output=True, env={})
        assert (done.returncode, done.stderr) == (0, b""), done
        self.count("hooks")

    def _sync(self, chance, serial):
        self.ask("/sync", force=chance.random() < 0.2)

    def _run(self, chance, serial):
        self.ask("/run", skill=chance.choice(BY_LOOP))

    def _write_tests(self, chance, serial):
        """It reaches the model at once, where a run that is cut short seldom does."""
        self.ask("/eval/unit-test/generate", skill=chance.choice(BY_HAND))

    def _release(self, chance, serial):
        name = chance.choice(BY_HAND)
        if chance.random() < 0.45:
            undone = self.ask("/rollback", skill=name)
            self.acknowledged += [(key, "rolled_back") for key in undone["proposal_ids"]] if undone else []
            return
        wording = f"{topics.clear(name)} Take {serial}."
        self.wordings.add(self.version(name, wording))
        if deployed := self.ask("/deploy", skill=name, description=wording):
            self.acknowledged.append((deployed["proposal_id"], "deployed"))
