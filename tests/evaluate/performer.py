"""An agent that loads the skill that the stand-in's router picks, and answers with that skill's body."""

from dataclasses import replace

from selftuned.agents import failures
from selftuned.agents.protocol import Outcome
from selftuned.agents.registry import build_agents
from selftuned.demo.standin.router import pick
from selftuned.skills.frontmatter import read_skill


class Performer:
    def __init__(self, bench, model_server):
        self.launches = []
        self.unaided = "I could not do that."
        program = bench.home / "bin/claude"
        program.parent.mkdir()
        program.touch(0o700)
        bench.env["PATH"] = str(program.parent)
        bench.restart(adapt=lambda host: {"claude_code": replace(build_agents(host)["claude_code"], runner=self)})
        bench.configure({"models.url": f"{model_server.url}/v1", "models.backend": "openai"})

    def perform(self, prompt, skills, call):
        self.launches.append(prompt)
        if "forever" in prompt:
            raise failures.timed_out("The agent", 1)
        files = {skill.name: read_skill(skill.content) for skill in skills}
        if name := pick(prompt, {name: file.description for name, file in files.items()}):
            return Outcome(files[name].body, (name,), ("Skill", "Write"), 300)
        return Outcome(self.unaided, tokens=100)
