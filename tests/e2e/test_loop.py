"""The whole loop from the built wheel, with the real `claude` program and the stand-in model."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.box import eventually
from tests.loop import topics
from tests.programs import claude_code, execute

pytestmark = claude_code.MARKS


class User:
    def __init__(self, box, server):
        self.box, self.server = box, server
        self.skill = box.add_skill("pptx", topics.vague("pptx"), topics.body("pptx"))

    def say(self, prompt, *flags):
        done = execute(["claude", "-p", *flags], self.box.env, self.box.project, prompt)
        assert done.code == 0, done.stderr

    def ask(self, prompts):
        """Each in a session of its own. Returns how many of them loaded the skill."""
        start = len(self.server.requests)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(self.say, prompts))
        loaded = [request.prompt for request in self.server.requests[start:] if "pptx" in "".join(request.results)]
        return sum(any(prompt in seen for seen in loaded) for prompt in prompts)

    def misses(self):
        return [(miss["skill"], miss["state"]) for miss in self.box.json("misses", "--all")["misses"]]

    def get(self, path):
        with self.box.http() as client:
            return client.get(path).json()


@pytest.fixture
def user(box, model_server, installed_program):
    box.program = installed_program
    box.env = claude_code.environment(box.home, model_server.url)
    user = User(box, model_server)
    claude_code.configure(box.home, model_server.url)
    box.text("init", "--agent", "claude_code", "--no-service")
    return user


def test_misses_are_found_and_fixed_and_a_bad_change_is_undone(user, box):
    assert user.ask(topics.prompts("pptx", 4)) == 0
    assert set(eventually(user.misses)) == {("pptx", "suspected")}  # transcripts are read within 2 s

    report = box.json("run")
    (decision,) = [it for it in report["decisions"] if it["skill"] == "pptx"]
    assert decision["deployed"], report
    assert decision["validation"]["after"] > decision["validation"]["before"]
    assert user.misses() == [("pptx", "confirmed")] * 4
    improved = user.skill.read_bytes()
    assert user.ask(topics.prompts("pptx", 7, seed=1)) == 7

    box.text("deploy", "--skill", "pptx", "--description", "Assorted odds and ends.")
    assert user.skill.read_bytes() != improved
    assert user.ask(topics.prompts("pptx", 6, seed=2)) == 0
    eventually(lambda: user.skill.read_bytes() == improved, 90)

    (undone,) = eventually(lambda: [it for it in user.get("/runs")["changes"] if it["action"] == "rolled_back"])
    assert undone["unattended"]
    assert len(box.json("sessions", "--all")["sessions"]) == 17  # the replays left none


def test_a_correction_leads_to_a_proven_deploy_with_no_command(user, box):
    before = user.skill.read_bytes()
    shell, box.env = box.env, box.env | {"PATH": "/usr/bin:/bin"}  # as a service manager would start it
    box.text("daemon", "restart")
    box.env = shell
    user.say(*topics.prompts("pptx", 1))
    user.say("why didn't you use the pptx skill?", "--continue")

    (run,) = eventually(lambda: user.get("/runs")["runs"], 240)
    (decision,) = user.get(f"/runs/{run['runId']}")["decisions"]
    assert (run["startedBy"], decision["outcome"]) == ("correction", "deployed"), decision
    assert decision["validation"]["improved"]
    assert user.skill.read_bytes() != before
    assert user.ask(topics.prompts("pptx", 1, seed=1)) == 1
