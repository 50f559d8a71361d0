import json
from typing import Annotated, Any
from urllib.parse import quote

import typer

from selftune_client import transport
from selftune_client.completion import proposal_ids
from selftune_client.options import IMPROVE, AsJson, Limit, SkillName, SkillPath, skill_choice
from selftune_client.render import ago, home_relative, next_step, paint, say, show, spaced, table
from selftune_client.screens import next_to_diff, print_diff, skill_command

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="proposals", rich_help_panel=IMPROVE)

ProposalId = Annotated[
    str, typer.Argument(metavar="ID", help="As `selftune proposals` lists it.", autocompletion=proposal_ids)
]
Everything = Annotated[bool, typer.Option("--all", help="Also those that were deployed, rejected or rolled back.")]


@group.callback(invoke_without_command=True)
def proposals(
    context: typer.Context,
    everything: Everything = False,
    skill: SkillName = None,
    skill_path: SkillPath = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List, approve and reject the changes that wait for you.

    Example: selftune proposals --all --skill pptx
    """
    if context.invoked_subcommand is None:
        found = transport.get("/proposals", **skill_choice(skill, skill_path), all=everything, limit=limit)
        show(found, as_json, _describe_list)


group.command("list", help="List the changes that wait for you.\n\nExample: selftune proposals list --all")(proposals)


@group.command("show")
def show_proposal(proposal_id: ProposalId, as_json: AsJson = False) -> None:
    """Show a change with its diff and evidence.

    Example: selftune proposals show evo-pptx-1798885921036
    """
    show(transport.get(f"/proposals/{quote(proposal_id, safe='')}"), as_json, _describe_one)


@group.command()
def approve(proposal_id: ProposalId, as_json: AsJson = False) -> None:
    """Deploy a change that waits.

    Example: selftune proposals approve evo-pptx-1798885921036
    """
    show(transport.post("/proposals/approve", proposal_id=proposal_id), as_json, _describe_one)


@group.command()
def reject(
    proposal_id: ProposalId,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. Later rewrites take it into account.")] = "",
    as_json: AsJson = False,
) -> None:
    """Turn down a change that waits.

    Example: selftune proposals reject evo-pptx-1798885921036 --reason "Too broad"
    """

    def describe(proposal: dict[str, Any]) -> None:
        say(f"Rejected {proposal['id']}. The skill is unchanged.")
        next_step("selftune proposals")

    show(transport.post("/proposals/reject", proposal_id=proposal_id, reason=reason), as_json, describe)


def _describe_list(found: dict[str, Any]) -> None:
    if not found["proposals"]:
        say("No change waits for you.")
        return next_step("selftune history")
    rows = [
        [it["id"], it["kind"], spaced(it["state"]), ago(it["created_at"]), it["reason"] or it["rationale"]]
        for it in found["proposals"]
    ]
    table(["Proposal", "Changes", "State", "When", "Why"], rows, optional=["When", "Changes"])
    return next_to_diff(found["proposals"][0]["id"], found["more"])


def _describe_one(proposal: dict[str, Any]) -> None:
    state = proposal["state"]
    say(f"{paint(proposal['id'], 'bold')}  {spaced(state)}  {home_relative(proposal['skill_path'])}")
    notes = [proposal["rationale"], proposal["needs_approval"] if state == "waiting" else proposal["reason"]]
    notes += [proposal["watch"]["summary"]] if proposal["watch"] else []
    say("\n".join([*dict.fromkeys(filter(None, notes)), ""]))
    print_diff(proposal["diff"])
    if proposal["evidence"]:
        table(["Evidence", ""], [[name, json.dumps(value)] for name, value in proposal["evidence"].items()])
    if state == "waiting":
        next_step(f"selftune proposals approve {proposal['id']}", "or reject")
    else:
        next_step(skill_command("watch" if state == "deployed" else "history", proposal["skill"]))
