"""Three skills, and short ways to ask what detection made of a history."""

import json
import uuid
from datetime import UTC, datetime

from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.detect.examine import catch_up
from selftuned.reports.misses import MissesRequest, list_misses

SKILLS = {
    "pptx": "Create and edit PowerPoint slide decks and presentations with speaker notes.",
    "pdf": "Extract text and tables from PDF files, merge PDF documents and fill PDF forms.",
    "deploy": "Deploy a service to staging or production and verify the rollout.",
}
SLIDES = "create a PowerPoint slide deck with speaker notes"
TABLES = "extract the tables from these PDF files"
CODING = "rename the helper function in utils.py"


def install(home, **replaced):
    return {name: home.add_skill(name, description, text=replaced.get(name)) for name, description in SKILLS.items()}


def examine(bench):
    bench.sync()
    catch_up(bench.work())


def misses(bench, **filters):
    examine(bench)
    return list_misses(bench.runtime, MissesRequest(**{"all": True, **filters})).misses


def brief(found):
    return [(miss.prompt, miss.skill, miss.state, miss.evidence) for miss in found]


def skill(bench, name):
    return find_skill(bench.runtime, SkillChoice(skill=name))


def append(home, path, seconds_ago=0.0, **record):
    """One more record in a Claude Code transcript."""
    at = datetime.fromtimestamp(home.clock() - seconds_ago, UTC).isoformat()
    facts = {"sessionId": path.stem, "cwd": str(home.project), "timestamp": at, "uuid": str(uuid.uuid4())}
    with path.open("a") as file:
        file.write(json.dumps(facts | record) + "\n")


def listed_session(home, listing, turns):
    """A session whose transcript records this listing, of names and descriptions."""
    path = home.add_session([])
    content = "\n".join(f"- {name}: {text}" if text else f"- {name}" for name, text in listing.items())
    attachment = {"type": "skill_listing", "content": content, "names": list(listing), "isInitial": True}
    append(home, path, 1, type="attachment", attachment=attachment)
    return home.add_session(turns, session=path.stem)


def type_command(home, path, name, arguments=""):
    command = f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
    content = f"{command}\n<command-args>{arguments}</command-args>"
    append(home, path, type="user", message={"role": "user", "content": content})
    body = f"Base directory for this skill: {home.home}/.claude/skills/{name}\n\n# {name}"
    append(home, path, type="user", message={"role": "user", "content": [{"type": "text", "text": body}]}, isMeta=True)
