"""A draft with one routing fault and one body fault, and a stand-in agent whose answer depends on what it read.

The description is too vague to fire. The house style is in a file that the body never mentions.
"""

import json
import random
import re

from selftuned.agents.protocol import Outcome
from selftuned.demo.standin.router import pick
from selftuned.package.search import SearchRequest, search
from selftuned.skills.frontmatter import read_skill
from tests.evolve.scene import StandInAgent

VAGUE = "Handles office paperwork."
CLEAR = "Writes minutes of a meeting: agenda, attendees, decisions, motions, votes, actions; board, committee, standup."
BODY = """
Write the minutes of a meeting: its agenda, attendees, decisions, motions, votes and actions.
It may be a board, a committee or a standup.

## Workflow Routing

| Trigger | Workflow |
| --- | --- |
| paperwork | Default |

## Steps

1. Group the meeting by agenda item.
"""
SIGN_OFF = "Approved by the chair"
RULE = f'Always end with "{SIGN_OFF}".'
_TOPICS = ("agenda", "attendees", "decisions", "motions", "votes", "actions")
_MEETINGS = ("board", "committee", "standup")
_FRAMES = (
    "jot down {0} plus {1} from yesterday's {2}",
    "our {2} ran long, capture {0} / {1}",
    "{0}? {1}? recap that {2} meeting",
    "tidy these scribbles into {2} {0}, listing {1}",
    "who was at the {2}: record {0} then {1}",
    "summarise {1} and {0} following this morning's {2}",
    "a quick {2} digest covering {0} with {1}",
    "document every one of the {0}, {1} too ({2})",
    "circulate {2} {1} alongside {0} before lunch",
    "type up {0}, {2} {1} included",
)
_CHORES = ("rebase onto main", "trace a segfault", "lint everything", "upgrade webpack", "cache those lookups")
_PLACES = ("in the parser", "for release day", "behind a flag", "on my laptop")


def requests(count, seed):
    chance = random.Random(seed)
    frames = (_FRAMES * 3)[:count]
    return [frame.format(*chance.sample(_TOPICS, 2), chance.choice(_MEETINGS)) for frame in frames]


def write_draft(home, description=VAGUE, body=BODY, root="drafts"):
    path = home.add_skill("minutes", description, body, root=root)
    (path.parent / "references").mkdir(exist_ok=True)
    (path.parent / "references/style.md").write_text(f"# Style of the meeting record\n\n{RULE}\n")
    return path


def write_evidence(home, seed=0, note="It follows the house style."):
    """An eval set of 40 prompts, and the stored unit tests. Returns the eval set's path."""
    entries = [{"query": text, "should_trigger": True} for text in requests(20, seed)]
    entries += [{"query": f"{chore} {place}", "should_trigger": False} for chore in _CHORES for place in _PLACES]
    path = home.home / "evals.json"
    path.write_text(json.dumps(entries))
    checks = [{"type": "output_contains", "value": SIGN_OFF}]
    tests = [{"query": text, "description": note, "assertions": checks} for text in requests(20, f"tests {seed}")]
    (home.state / "unit-tests").mkdir(parents=True, exist_ok=True)
    (home.state / "unit-tests/minutes.json").write_text(json.dumps(tests))
    return path


def obey(text):
    """The answer of a model that has read this text."""
    return " ".join(["Here is the record.", *re.findall(r'end with "([^"]+)"', text)])


class Reader(StandInAgent):
    """It loads a skill, reads the documents that its body names, and obeys them."""

    def __init__(self):
        super().__init__()
        self.tasks = []
        self.obey = obey

    def perform(self, prompt, skills, call):
        self.tasks.append(prompt)
        name = pick(prompt, {skill.name: read_skill(skill.content).description for skill in skills})
        if name is None:
            return Outcome(self.obey(""), tokens=1000)
        skill = next(skill for skill in skills if skill.name == name)
        text = read_skill(skill.content).body
        text += "".join((skill.folder / file).read_text() for file in set(re.findall(r"references/\w+\.md", text)))
        return Outcome(self.obey(text), (name,), ("Skill",), 1000 + len(text) // 4)

    def revises(self, *additions):
        variants = [{"edits": [{"find": "", "replace": text}], "rationale": "A test."} for text in additions]
        self.replies["revise_body"] = lambda _: {"variants": variants}

    @property
    def calls(self):
        return super().calls + len(self.tasks)


class Scene:
    def __init__(self, bench, seed=0, **draft):
        self.bench, self.agent = bench, Reader().install(bench)
        self.path, self.eval_set = write_draft(bench, **draft), write_evidence(bench, seed)
        self.first = self.path.read_bytes()
        self.choice = {"skill_path": str(self.path), "eval_set": str(self.eval_set)}

    def search(self, **options):
        return search(self.bench.work(), SearchRequest(**self.choice | options))
