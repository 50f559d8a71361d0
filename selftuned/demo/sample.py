"""The demo's skills and its user's prompts. Which skill a prompt fires is not here: the stand-in decides that."""

import random
from dataclasses import dataclass


@dataclass(frozen=True)
class SampleSkill:
    name: str
    description: str
    steps: tuple[str, ...]
    requests: tuple[str, ...]  # each is followed by a topic
    header: str = ""

    @property
    def text(self) -> str:
        steps = "".join(f"{number}. {step}\n" for number, step in enumerate(self.steps, start=1))
        return f"---\nname: {self.name}\ndescription: {self.description}\n{self.header}---\n\n# {self.name}\n\n{steps}"


VAGUE = SampleSkill(
    "pptx",
    "Work with PowerPoint documents.",
    (
        "Outline the presentation, with one idea on each slide of the deck.",
        "Lay out the slides of the PowerPoint deck with a title, bullets and a chart.",
        "Write speaker notes for the talk, and check that the slides suit a pitch or a keynote presentation.",
    ),
    (
        "make a slide deck about",
        "I need presentation slides on",
        "put together a pitch deck for",
        "draft slides with speaker notes on",
        "outline a keynote presentation about",
        "give me a few slides for a talk on",
        "one slide with a chart and bullets on",
        "build a PowerPoint document about",
        "use the pptx skill for",
    ),
)
HARMFUL_DESCRIPTION = "Office helper."

SKILLS = (
    VAGUE,
    SampleSkill(
        "changelog",
        "Write changelog entries and release notes from commits. Use when a version ships.",
        ("List the commits since the last version.", "Group them into release notes and changelog entries."),
        ("write the release notes for", "add a changelog entry for", "list the commits in this version of"),
    ),
    SampleSkill(
        "db-migrate",
        "Plan database schema migrations. Use to add a column, index a table or backfill rows.",
        ("Write the schema migration and its reverse.", "Add the column or index, then backfill the table's rows."),
        ("write a schema migration for", "add a column to the table for", "backfill the rows behind"),
    ),
    SampleSkill(
        "xlsx",
        "Build spreadsheets with formulas and pivot sheets. Use for an Excel workbook.",
        ("Put the figures in an Excel spreadsheet.", "Add formulas and a pivot sheet to the workbook."),
        ("make a spreadsheet with formulas for", "build an Excel workbook of"),
        header="disable-model-invocation: true\n",
    ),
)

_ORDINARY = (
    "why does the test fail for",
    "refactor the module that handles",
    "add logging around",
    "explain the code behind",
    "track down the memory leak in",
    "rename the helper used by",
    "review my branch for",
)
_OWNERS = ("the Q3", "our annual", "the new", "the European", "next month's", "the internal", "last year's")
_SUBJECTS = ("roadmap", "hiring plan", "pricing change", "onboarding flow", "security audit", "churn study", "budget")


def session_prompts(chance: random.Random) -> list[str]:
    """A little ordinary work and one request for a skill. Half the sessions want the vague one."""
    skill = VAGUE if chance.random() < 0.5 else chance.choice(SKILLS[1:])
    openings = [*chance.sample(_ORDINARY, chance.randint(1, 3)), chance.choice(skill.requests)]
    chance.shuffle(openings)
    return [f"{opening} {chance.choice(_OWNERS)} {chance.choice(_SUBJECTS)}" for opening in openings]
