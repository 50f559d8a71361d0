from typing import Any

import typer

from selftune_client import transport
from selftune_client.options import IMPROVE, AsJson, SkillName, SkillPath, skill_choice
from selftune_client.render import ago, home_relative, next_step, paint, say, show
from selftune_client.screens import print_diff, skill_command

app = typer.Typer()


@app.command(rich_help_panel=IMPROVE)
def review(skill: SkillName = None, skill_path: SkillPath = None, as_json: AsJson = False) -> None:
    """Review selftune's live changes to a skill. Agents may then edit it again.

    Example: selftune review --skill pptx
    """
    show(transport.post("/review", **skill_choice(skill, skill_path)), as_json, _describe)


def _describe(review: dict[str, Any]) -> None:
    if not review["changes"]:
        say(f"{review['skill']} has no live change from selftune, so there is nothing to review.")
        return next_step(skill_command("history", review["skill"]))
    for change in review["changes"]:
        say(f"{paint(change['id'], 'bold')}  deployed {ago(change['deployed_at'])}. {change['rationale']}")
        say(f"{change['watch']['summary']}\n" if change["watch"] else "")
        print_diff(change["diff"])
    say(f"Agents may edit {home_relative(review['skill_path'])} until the next deploy.")
    return next_step(skill_command("rollback", review["skill"]), "if you do not want the change")
