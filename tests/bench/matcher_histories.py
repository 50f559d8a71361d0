"""Draws histories with planted misses from a routing suite, for the matcher's benchmark."""

import json
import random
from dataclasses import dataclass
from functools import cache

from selftuned.detect.matcher.types import SkillProfile

ENDINGS = [f", {how} {when}" for how in ("please", "if you can", "I need it") for when in ("now", "today", "by Friday")]
PROMPTS_PER_THEME = 20
VAGUE = ["Work with {}.", "{} helper.", "Tools for {}.", "{}"]
EXPLICIT = ["use the {} skill for {}", "run the {} skill on {}", "with the {} skill: {}"]
BOILERPLATE = [
    "Read the whole request before you start, and ask one question if it is unclear.",
    "Check that the required tools are installed, and stop if one is missing.",
    "Never overwrite a file without asking the user first.",
    "Run the helper script from the root of the repository.",
    "If a command fails, show the error message and suggest a fix.",
    "Keep the output short, and use Markdown headings and tables.",
    "See the references folder for templates and worked examples.",
    "Save the result next to the input, and print its path.",
    "Do not commit secrets, tokens or generated files.",
    "Run the tests and the linter when you have finished.",
    "Summarise what changed, and list any open questions.",
    "Follow the conventions that the project already uses.",
    "Work in small steps, and verify each before the next.",
    "Settings come from the environment, then from the config file.",
    "Requires Python 3.10 or later and network access.",
    "Use the default values unless the user gives others.",
]
CODE = "```bash\npip install -r requirements.txt\npython scripts/run.py --input data.json --output out/ --verbose\n```"


@dataclass(frozen=True)
class Shape:
    skills: int = 1000
    triggers: int = 5
    ordinary: int = 2000
    share: float = 0.2  # of the prompts on which nothing fired, the misses
    repeats: int = 1
    topics: bool = False  # every prompt recurs, with topics that misses, triggers and ordinary work all share
    vague: float = 0.0  # of the skills, those whose description has moved into the body
    explicit: bool = False  # their triggers only name them
    absent: int = 0  # skills that are not installed, so that their prompts are ordinary work on a theme


@dataclass
class History:
    skills: list
    background: list
    later: dict  # prompt: the id of the skill that it needed, or None
    near: dict  # prompt: the id of the skill that must not fire
    weight: float = 1  # how many ordinary prompts each scored one stands for


@cache
def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def make_body(rng, name, purpose):
    # Authors word their boilerplate differently, so half of it is made this skill's own.
    lines = [rng.choice([line, f"{line[:-1]} (rule {rng.randrange(1000)})."]) for line in BOILERPLATE]
    before, after = (rng.sample(lines, count) for count in (rng.randint(0, 3), rng.randint(3, 12)))
    steps = "\n".join(f"{number}. {step}" for number, step in enumerate(after, 1))
    return "\n\n".join([f"# {name}", *before, "## Overview", purpose, "## Setup", CODE, "## Steps", steps])


def make_skill(rng, at, skill, fired, shape):
    name, description = skill["name"], skill["description"]
    if at >= shape.vague * shape.skills:
        return SkillProfile(at, name, description, make_body(rng, name, ""), fired)
    if shape.explicit:
        fired = [rng.choice(EXPLICIT).format(name, " ".join(text.split()[-4:])) for text in fired]
    return SkillProfile(at, name, rng.choice(VAGUE).format(name), make_body(rng, name, description), fired)


def make_history(suite, seed, shape, split):
    """Score the prompts of the `test` split, or, to fit on, any skill query and the `history` split's ordinary ones."""
    rng, catalogue, queries = random.Random(seed), read(suite / "skills.jsonl"), read(suite / "queries.jsonl")
    known, queries = {row["query"] for row in queries}, rng.sample(queries, len(queries))
    both_splits = shape.ordinary > 200 and not shape.absent
    plain = [row for row in queries if not row["skill"] and (both_splits or row["split"] == split)]
    absent = rng.sample(catalogue, shape.absent)
    for skill in absent:
        plain += [row | {"split": split} for row in queries if row["skill"] == skill["name"]][:PROMPTS_PER_THEME]
    catalogue = [skill for skill in catalogue if skill not in absent]
    plain = plain[: shape.ordinary // (shape.repeats if shape.topics else 1)]
    topics = [" for " + " ".join(row["query"].split()[-3:]) for row in rng.sample(queries, 200) if not row["skill"]]
    endings = topics[:12] if shape.topics else ENDINGS

    def versions(text, count):
        return [text + ending for ending in rng.sample(endings, count)] if shape.topics or count > 1 else [text]

    profiles, needed = [], []
    for at, skill in enumerate(rng.sample(catalogue, min(shape.skills, len(catalogue)))):
        own = [row for row in queries if row["skill"] == skill["name"]]
        earlier = [row["query"] for row in own if row["split"] == "history"] if split == "test" else None
        fired = (earlier or [row["query"] for row in own[1:]])[: shape.triggers]
        profiles.append(make_skill(rng, at, skill, [versions(text, 1)[0] for text in fired], shape))
        needed += [(row["query"], at) for row in own if row["query"] not in (earlier or fired)]
    copies = shape.repeats if shape.topics else 1
    ordinary = {text: row["split"] for row in plain for text in versions(row["query"], copies)}
    later = dict.fromkeys(text for text in ordinary if ordinary[text] == split)
    weight = len(ordinary) / len(later) if split == "history" else 1
    wanted = max(1, round(weight * len(later) * shape.share / (1 - shape.share) / shape.repeats))
    for text, at in rng.sample(needed, min(len(needed), wanted)):
        later |= dict.fromkeys(versions(text, shape.repeats), at)
    ids = {skill.name: skill.id for skill in profiles}
    rows = [row for row in read(suite / "near_misses.jsonl") if row["split"] == split and row["query"] not in known]
    rows = [row for row in rows if row["not_skill"] in ids]
    near = {row["query"]: ids[row["not_skill"]] for row in rng.sample(rows, min(len(rows), len(ordinary) // 9))}
    background = [*(ordinary | later), *near]
    rng.shuffle(background)
    return History(profiles, background, later, near, weight)


SHAPES = {  # each with its draws per seed: small histories are drawn more often
    "all skills, 5 triggers each": (Shape(), 2),
    "the same, each miss 6 times": (Shape(repeats=6), 1),
    "15 skills absent, their prompts ordinary": (Shape(absent=15), 4),
    "20 skills, no triggers": (Shape(20, 0, 400), 2),
    "20 skills, up to 25 triggers": (Shape(20, 25), 1),
    "6 skills, 2 triggers, 60 prompts": (Shape(6, 2, 50), 8),
    "3 skills, 4 triggers, half are misses": (Shape(3, 4, 40, 0.5), 8),
    "2 skills, 10 prompts": (Shape(2, 0, 8), 20),
    "6 skills, 3 triggers, shared topics": (Shape(6, 3, 50, 0.2, 4, True), 8),
    "vague: 2 skills, 10 prompts": (Shape(2, 0, 8, vague=1), 20),
    "vague: 4 skills, explicit, 40% misses": (Shape(4, 2, 60, 0.4, vague=1, explicit=True), 6),
    "vague: 4 skills, explicit, shared topics": (Shape(4, 2, 150, 0.25, 5, True, vague=1, explicit=True), 6),
    "vague: half of 20, 1 trigger": (Shape(20, 1, 400, vague=0.5), 2),
    "vague: 10 skills, 5% misses": (Shape(10, 0, share=0.05, vague=1), 2),
}
