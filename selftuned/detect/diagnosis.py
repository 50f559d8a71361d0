"""Why a skill stayed silent, and what to do about it."""

from typing import Literal

from selftuned.agents.protocol import Shown
from selftuned.agents.records import Listed
from selftuned.catalogue.snapshot import Skill, Snapshot

Cause = Literal[
    "wording",
    "sibling",
    "not_offered",
    "cut",
    "dropped",
    "left_out",
    "names_only",
    "shadowed",
    "manual_only",
    "conditional",
    "disabled",
    "broken",
]

# The model saw the whole description, so a better one can help.
REWRITABLE: frozenset[Cause] = frozenset({"wording", "sibling"})
# The skill was not meant to fire there, so these misses stay out of its trigger rate.
EXCUSED: frozenset[Cause] = frozenset({"not_offered", "manual_only", "disabled"})

_EXPLANATIONS: dict[Cause, str] = {
    "wording": "The agent saw the whole description and passed over it. Run `selftune evolve --skill {name}`.",
    "sibling": "Another skill fired in its place. Set them apart with `selftune evolve --skill {name}`.",
    "not_offered": "The session was not offered this skill. Install it for that agent and project, then start anew.",
    "cut": "The skill list held only the start of the description. Shorten it, and put what it is for first.",
    "dropped": "The skill list was over its budget and held only the name. Turn off or shorten other skills.",
    "left_out": "The skill list was over its budget and left the skill out. Turn off or shorten other skills.",
    "names_only": "The agent showed the model only the name. Choose a name that says what the skill does.",
    "shadowed": "Another skill with the same name won. Rename or remove one of them.",
    "manual_only": "It could only be started by hand. Allow the model to invoke it if it should fire by itself.",
    "conditional": "It is offered only under a condition, which was not met. Widen or remove the condition.",
    "disabled": "It was turned off. Turn it on in the agent's settings.",
    "broken": "The agent could not read its header. Mend the YAML; `selftune doctor` says where.",
}
_NUDGE_HINT = " Or have selftune point it out: `selftune config set detect.nudges true`."
_ELLIPSES = ("…", "...")


def cause_from_files(shown: Shown | None) -> Cause:
    """For a session that recorded no listing: what the agent makes of the skill's files."""
    if shown is None:
        return "not_offered"
    return "wording" if shown.fate == "shown" else shown.fate


def cause_from_listing(entry: Listed | None, shown: Shown | None, has_descriptions: bool) -> Cause:
    """The listing says what the model saw. The files can only explain it."""
    today = cause_from_files(shown)
    if entry is None:
        return today if shown and shown.text is None else "not_offered"
    if today == "broken":
        return today
    if not entry.description:
        return "names_only" if today == "names_only" or (not has_descriptions and today != "dropped") else "dropped"
    whole = " ".join(shown.view.description.split()) if shown else ""
    seen = " ".join(entry.description.split())
    trails_off = seen.endswith(_ELLIPSES) and not whole.endswith(_ELLIPSES)
    return "cut" if trails_off or (today == "cut" and len(seen) < len(whole)) else "wording"


def remedy(snapshot: Snapshot, skill: Skill, cause: Cause, agent: str, cwd: str) -> str:
    """The cause in words, then the next step. While the cause lasts, the agent's adapter knows both best."""
    shown = snapshot.shown(agent, cwd).get(skill.id) if agent in snapshot.agents else None
    advice = shown.note if shown and shown.fate == cause else ""
    advice = advice or _EXPLANATIONS[cause].format(name=skill.name)
    return advice + _NUDGE_HINT if cause == "names_only" and "nudge" not in advice else advice
