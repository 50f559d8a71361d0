"""A vaguely described skill, a history in which it stayed silent, and an agent that is the stand-in, in process."""

import json
from dataclasses import replace

from selftuned.agents.protocol import Outcome
from selftuned.agents.registry import build_agents
from selftuned.demo.standin.answers import answer
from selftuned.demo.standin.router import pick
from selftuned.evolve.evolve import EvolveRequest, evolve
from selftuned.skills.frontmatter import read_skill

VAGUE = "Handles PowerPoint files."
GOOD = "Handles PowerPoint files: slides, a deck, pitch, presentation, keynote or talk, speaker notes, charts, layout."
BODY = """
Build slides for a deck, a pitch, a presentation or a keynote talk.
Give each slide of the deck a layout, charts and speaker notes.
"""
MISSES = [
    "make slides for my keynote",
    "I need a pitch deck by tomorrow",
    "turn this outline into presentation slides",
    "add speaker notes to each slide",
    "the deck needs a cleaner layout",
    "put two charts on the last slide",
    "prepare a keynote talk about otters",
    "shorten our investor pitch presentation",
    "could the talk have fewer slides?",
    "redo the layout of these charts",
    "write notes for the speaker",
    "a presentation deck on onboarding please",
]
CORRECTION = "why didn't you use the pptx skill?"
TRIGGERS = ["handle this powerpoint", "use the pptx skill on the draft"]
ORDINARY = [
    "why does the login test hang",
    "bump the version",
    "squash my last three commits",
    "what is eating all the memory here",
    "port this module to async",
    "find dead imports",
]
SHEETS = ["sum the spreadsheet columns", "fix the formulas in this workbook", "sort spreadsheet rows by date"]


def set_scene(home, misses=MISSES):
    path = home.add_skill("pptx", VAGUE, BODY)
    home.add_skill("xlsx", "Edits a spreadsheet or workbook: formulas, rows and columns.", "Open the workbook.")
    for number, miss in enumerate(misses):
        home.add_session([miss, CORRECTION], hours_ago=72 - number / 10)
    turns = [*ORDINARY, *((text, "pptx") for text in TRIGGERS), *((text, "xlsx") for text in SHEETS)]
    for number, turn in enumerate(turns):
        home.add_session([turn], hours_ago=48 - number / 10)
    return path


class StandInAgent:
    """`replies` replaces its answer to a task: a function of the question, giving an object or raw text."""

    def __init__(self):
        self.questions = []
        self.replays = []
        self.replies = {}
        self.pick = pick

    def billing(self, use_api_key):
        return "nobody"

    def complete(self, system, prompt, schema, call):
        question = json.loads(prompt)
        self.questions.append(question)
        reply = self.replies[question["task"]](question) if question["task"] in self.replies else answer(prompt)
        return Outcome(reply if isinstance(reply, str) else json.dumps(reply), tokens=1)

    def replay(self, prompt, skills, target, call):
        self.replays.append(prompt)
        name = self.pick(prompt, {skill.name: read_skill(skill.content).description for skill in skills})
        return Outcome(fired=(name,) if name else (), tokens=1)

    def proposes(self, *descriptions):
        candidates = [{"description": text, "rationale": "A test."} for text in descriptions]
        self.replies["propose_descriptions"] = lambda _: {"candidates": candidates}

    def asked(self, task):
        return [question for question in self.questions if question["task"] == task]

    @property
    def calls(self):
        return len(self.questions) + len(self.replays)

    def install(self, bench):
        program = bench.home / "bin/claude"
        program.parent.mkdir(exist_ok=True)
        program.touch(0o755)
        bench.env["PATH"] = f"{program.parent}:{bench.env['PATH']}"
        bench.restart(adapt=lambda host: {"claude_code": replace(build_agents(host)["claude_code"], runner=self)})
        return self


def run_evolve(bench, unattended=False, **options):
    return evolve(bench.work(unattended), EvolveRequest(**{"skill": "pptx", "sync_first": True} | options))
