"""The stand-in routes, invents prompts, and writes and reviews descriptions, all by counting words."""

import random
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from selftuned.demo.standin.router import content_stems, pick

_WORD = re.compile(r"(?<![\w@./\\-])[^\W\d_]{3,}(?![\w@/\\-]|\.\w)")
_TOPIC_WORDS = 14
_MOST_ADDED = 20
_FRAMES = (
    "{} {} {}",
    "I need {} with {} and {}",
    "can you do the {} for {}, then {}?",
    "help me get {} into {} {}",
    "{} and {} for our {} please",
    "we want some {} {} about {}",
    "make {} from this {} {}",
    "now {} that {} as {}",
)
_CHORES = ("rename", "inspect", "untangle", "speed up", "explain", "delete", "revert", "simplify", "mock", "profile")
_THINGS = (
    "the retry helper",
    "this mutex",
    "my shell alias",
    "our enum",
    "that callback",
    "the flaky socket",
    "a cron",
)


def route(question: dict[str, Any]) -> dict[str, Any]:
    listing = {skill["name"]: skill["description"] for skill in question["skills"]}
    picked = {prompt["id"]: pick(prompt["text"], listing) for prompt in question["prompts"]}
    return {"picks": [{"id": key, "skills": [name] if name else []} for key, name in picked.items()]}


def invent_prompts(question: dict[str, Any]) -> dict[str, Any]:
    skill, counts = question["skill"], question["counts"]
    chance = random.Random(skill["name"])

    def about(text: str, name: str) -> str:
        words = [word for word in _by_frequency(text.splitlines()) if word not in name.lower()][:_TOPIC_WORDS] or [name]
        return chance.choice(_FRAMES).format(*chance.sample(words * (1 if len(words) > 2 else 3), 3))

    positives = [f"use the {skill['name']} skill"]
    text = f"{skill['instructions']}\n{skill['description']}"
    positives += [about(text, skill["name"]) for _ in range(counts["positives"] - 1)]
    negatives = [
        {"prompt": about(other["description"], other["name"]), "other_skill": other["name"]}
        for other in (question["other_skills"] * 2)[: counts["negatives"] // 4]
    ]
    chores = chance.sample([f"{chore} {thing}" for chore in _CHORES for thing in _THINGS], counts["negatives"])
    negatives += [{"prompt": chore, "other_skill": ""} for chore in chores[len(negatives) :]]
    return {"positives": positives, "negatives": negatives}


def propose_descriptions(question: dict[str, Any]) -> dict[str, Any]:
    """Adds words that are in the skill's instructions or recur in the misses, and drops misleading ones."""
    present, skill = question["present_description"], question["skill"]
    broken = [text for it in question["failed_before"] for text in it.get("broke", {}).get("wrongly_fired", [])]
    unwanted = [*question["should_not_fire"], *question["wrongly_fired"], *broken]
    taken = content_stems(" ".join([present, *unwanted, *(other["description"] for other in question["other_skills"])]))
    own = content_stems(skill["instructions"])
    asked = Counter(stem for text in [*question["missed"], *question["should_fire"]] for stem in content_stems(text))
    wanted = (own | {stem for stem, count in asked.items() if count > 1}) - taken
    sources = [*question["missed"], *question["missed"], *question["should_fire"], skill["instructions"]]
    found = [word for word in _by_frequency(sources) if content_stems(word) & wanted]
    words = sorted(found, key=lambda word: not content_stems(word) & own) if question["missed"] else []
    misleading = content_stems(" ".join(question["wrongly_fired"])) - content_stems(" ".join(question["should_fire"]))
    kept = " ".join(word for word in present.split() if not content_stems(word) & misleading).rstrip(".")
    sizes = [_MOST_ADDED // (number + 1) + len(question["failed_before"]) for number in range(question["count"])]
    texts = [f"{kept}. Use for {', '.join(sorted(words[:size]))}." if words else f"{kept}." for size in sizes]
    return {"candidates": [{"description": text, "rationale": "Uses the words that people ask in."} for text in texts]}


def review_descriptions(question: dict[str, Any]) -> dict[str, Any]:
    """It objects only to a description that has nothing in common with the skill."""
    own = content_stems(" ".join(question["skill"].values()))
    reviews = [
        {"id": entry["id"], "private": "", "directive": ""}
        | {"unsupported": "" if content_stems(entry["description"]) & own else entry["description"]}
        for entry in question["candidates"]
    ]
    return {"reviews": reviews}


def _by_frequency(texts: Iterable[str]) -> list[str]:
    """One word for each stem. A word that is never in lower case may be a name, so it is left out."""
    counts: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for text in texts:
        stems = {stem: word for word in _WORD.findall(text) if word.islower() for stem in content_stems(word)}
        counts.update(list(stems))
        spelling = stems | spelling
    return [spelling[stem] for stem, _ in counts.most_common()]
