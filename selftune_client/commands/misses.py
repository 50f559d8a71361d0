import shlex
from collections import Counter
from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.completion import one_of
from selftune_client.detection import get_examined, print_misses
from selftune_client.errors import Failure
from selftune_client.options import (
    OBSERVE,
    AgentName,
    AsJson,
    Limit,
    Since,
    SkillName,
    SkillPath,
    here,
    moment,
    number,
    skill_choice,
)
from selftune_client.render import counted, home_relative, next_step, paint, say, show, spaced, table, warn
from selftune_client.screens import skill_command

app = typer.Typer()

_STATES = ("suspected", "confirmed", "dismissed")
_REMEDIES_SHOWN = 5
_NOT_A_REQUEST = {
    "follow_up": "a follow-up",
    "correction": "a correction",
    "command": "a typed command",
    "about_skill": "being about a skill's own file",
}


@app.command(rich_help_panel=OBSERVE)
def misses(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    state: Annotated[
        str | None, typer.Option(help="Only suspected, confirmed or dismissed ones.", autocompletion=one_of(*_STATES))
    ] = None,
    false_triggers: Annotated[bool, typer.Option("--false-triggers", help="Where a skill fired wrongly.")] = False,
    cause: Annotated[str | None, typer.Option(help="Only this cause, such as wording or dropped.")] = None,
    search: Annotated[str | None, typer.Option(metavar="WORDS", help="Only prompts that hold these words.")] = None,
    since: Since = None,
    agent: AgentName = None,
    everything: Annotated[bool, typer.Option("--all", help="Every one, rather than a page.")] = False,
    limit: Limit = 20,
    offset: Annotated[int, number("How many of the newest to skip.")] = 0,
    confirm: Annotated[bool, typer.Option("--confirm", help="First have a model judge the unchecked ones.")] = False,
    max_calls: Annotated[int | None, number("The most model calls for --confirm.", 20)] = None,
    as_json: AsJson = False,
) -> None:
    """List the prompts where a skill stayed silent, and why.

    Example: selftune misses --skill pptx --confirm
    """
    if state and (false_triggers or state not in _STATES):
        remedy = "Give suspected, confirmed or dismissed, without --false-triggers."
        raise Failure("INVALID_FLAG", f"--state {state} does not apply.", remedy)
    choice = skill_choice(skill, skill_path) | {"since": moment("--since", since)}
    judged = transport.post("/misses/confirm", max_calls=max_calls, **choice) if confirm else None
    kind = "false_triggers" if false_triggers else state
    page = {"all": everything, "limit": limit, "offset": offset}
    found = get_examined("/misses", show=kind, cause=cause, search=search, agent=agent, **page, **choice)
    show(found | {"judged": judged}, as_json, lambda found: _describe_misses(found, offset + limit))


@app.command(rich_help_panel=OBSERVE)
def label(
    prompt_ids: Annotated[list[int], typer.Argument(metavar="ID", help="As `selftune misses` shows them.")],
    confirm: Annotated[bool, typer.Option("--confirm", help="The prompt needed the skill.")] = False,
    dismiss: Annotated[bool, typer.Option("--dismiss", help="It did not, whether or not the skill fired.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Take your label back.")] = False,
    skill: SkillName = None,
    skill_path: SkillPath = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a prompt needed a skill. Your word outranks the judge's.

    Example: selftune label 412 415 --dismiss
    """
    if confirm + dismiss + clear != 1:
        raise Failure("MISSING_FLAG", "Say what the label is.", "Give one of --confirm, --dismiss and --clear.")
    needed = None if clear else confirm
    done = transport.post("/labels", prompt_ids=prompt_ids, needed=needed, **skill_choice(skill, skill_path))
    show(done, as_json, _describe_labels)


@app.command(rich_help_panel=OBSERVE)
def why(
    prompt: Annotated[str, typer.Argument(help="What you would type to the agent.")], as_json: AsJson = False
) -> None:
    """Show which skills a prompt matches. It also says whether each agent would see them.

    Example: selftune why "make me a slide deck"
    """
    transport.post("/detection")
    show(transport.post("/why", prompt=prompt, cwd=here()), as_json, _describe_why)


def _describe_misses(found: dict[str, Any], next_offset: int) -> None:
    if found["judged"]:
        _describe_judged(found["judged"])
    rows = found["misses"]
    if found["searched_since"] and not found["more"]:
        say(paint(f"Those before {found['searched_since'][:10]} were not searched: add --all, or --since.", "dim"))
    if not rows:
        say("None found.")
        return next_step("selftune status")
    print_misses(rows)
    if found["more"]:
        say(paint(f"There are more: add --offset {next_offset}, or --all.", "dim"))
    remedies = Counter((it["skill"], it["remedy"]) for it in rows if it["remedy"] and it["cause"] != "wording")
    for (skill, remedy), _ in remedies.most_common(_REMEDIES_SHOWN):
        say(f"\n{paint(skill, 'bold')}: {remedy}")
    if any(it["state"] == "suspected" for it in rows) and not found["judged"]:
        return next_step("selftune label ID --confirm", "or --dismiss; `selftune misses --confirm` asks a model")
    for skill, _ in Counter(it["skill"] for it in rows if it["cause"] in ("wording", "sibling", None)).most_common(1):
        return next_step(skill_command("evolve", skill), "to improve its description")
    return next_step("selftune doctor")


def _describe_judged(judged: dict[str, Any]) -> None:
    misses = f"confirmed {counted(judged['confirmed'], 'miss', 'misses')}, dismissed {judged['dismissed']:,}"
    wrong = f"found {counted(judged['false_triggers'], 'false trigger')}"
    say(f"In {counted(judged['calls'], 'model call')}, the judge {misses} and {wrong}.")
    if judged["not_measured"] or judged["waiting"]:
        say(f"{judged['not_measured']:,} got no answer and {judged['waiting']:,} still wait.")
    warn(judged["problem"])
    print()


def _describe_labels(done: dict[str, Any]) -> None:
    def outcome(it: dict[str, Any]) -> str:
        if it["loaded"]:
            return "false trigger" if it["state"] == "dismissed" else "trigger"
        return f"{it['state']} miss" if it["state"] in ("confirmed", "suspected") else "not a miss"

    rows = [[str(it["prompt_id"]), it["skill"], outcome(it), it["prompt"][:200]] for it in done["labels"]]
    table(["ID", "Skill", "Now", "Prompt"], rows, cut=True)
    next_step("selftune misses --state suspected", "for those still unchecked")


def _describe_why(answer: dict[str, Any]) -> None:
    if reason := _NOT_A_REQUEST.get(answer["role"]):
        say(f"This reads as {reason}, so it would never count as a miss.\n")
    if not answer["matches"]:
        say("No skill was found.")
        return next_step("selftune doctor")
    if answer["matches"][0]["strength"] == "none":
        say("No skill matches. The nearest is:")
    for match in answer["matches"]:
        verdict = {"strong": f"strong match, {match['type']}", "weak": "weak match", "none": "no match"}
        path = paint(home_relative(match["path"]), "dim")
        say(f"{paint(match['skill'], 'bold')}  {match['score']:.2f}  {verdict[match['strength']]}  {path}")
        for seen in match["agents"]:
            fate = {"shown": "sees its description", None: "does not have it here"}.get(seen["fate"])
            say(f"  {seen['agent']}: {fate or paint(spaced(seen['fate']), 'yellow')}. {seen['note']}".rstrip())
    return next_step(f"selftune skills {shlex.quote(answer['matches'][0]['skill'])}", "for how it has fired so far")
