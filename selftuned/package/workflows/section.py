"""Adds a workflow to the `## Workflows` section of a skill's body. Only names and counts are written."""

import re

from selftuned.base.text import counted
from selftuned.package.workflows.discovery import ARROW, Workflow
from selftuned.skills.outline import outline

_NOT_IN_A_NAME = re.compile(r"[^\w .:+-]")


def title_of(workflow: Workflow) -> str:
    return "-".join(_names(workflow))


def with_workflow(body: str, workflow: Workflow) -> str:
    """The same body if it has the workflow already."""
    headings, open_fence = outline(body)
    closed = body  # a section must not land inside a code block that was left open
    if open_fence:
        closed += ("" if body.endswith("\n") else "\n") + f"{open_fence}\n"
    start = next((at for at, level, text in headings if (level, text) == (2, "workflows")), None)
    if start is None:
        return f"{closed}{_gap(closed)}## Workflows\n\n{_subsection(workflow)}"
    end = next((at for at, level, _ in headings if at > start and level <= 2), len(closed))
    if any(start < at < end and text == title_of(workflow).casefold() for at, _, text in headings):
        return body
    head, tail = closed[:end], body[end:]
    return head + _gap(head) + _subsection(workflow) + (f"\n{tail}" if tail else "")


def _subsection(workflow: Workflow) -> str:
    synergy = "unknown" if workflow.synergy_score is None else f"{workflow.synergy_score:.2f}"
    return (
        f"### {title_of(workflow)}\n\n"
        f"- **Skills:** {f' {ARROW} '.join(_names(workflow))}\n"
        f"- **Source:** Discovered from {counted(workflow.occurrence_count, 'session')} (synergy: {synergy})\n"
    )


def _names(workflow: Workflow) -> list[str]:
    """A name comes from a file or a transcript, and an agent runs some Markdown, such as !`command`."""
    return [_NOT_IN_A_NAME.sub("_", name) for name in workflow.skills]


def _gap(text: str) -> str:
    """What it takes to end the text with a blank line."""
    ending = text[-4:].replace("\r", "")
    return "" if not text or ending.endswith("\n\n") else "\n" if ending.endswith("\n") else "\n\n"
