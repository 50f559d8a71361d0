import sys
from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.completion import one_of
from selftune_client.options import (
    AGENT_TITLES,
    DATA,
    OBSERVE,
    AgentName,
    AsJson,
    DryRun,
    Limit,
    Since,
    absolute,
    moment,
)
from selftune_client.render import ago, counted, home_relative, next_step, paint, say, show, table, warn
from selftune_client.screens import next_for_real

app = typer.Typer()

_SHORT_ID = 13  # enough to tell apart ids that begin with a time

Force = Annotated[bool, typer.Option("--force", help="Read everything again from its start.")]


@app.command(rich_help_panel=DATA)
def sync(
    since: Since = None,
    dry_run: DryRun = False,
    force: Force = False,
    no_claude: Annotated[bool, typer.Option("--no-claude", help="Skip Claude Code.")] = False,
    no_codex: Annotated[bool, typer.Option("--no-codex", help="Skip Codex.")] = False,
    no_opencode: Annotated[bool, typer.Option("--no-opencode", help="Skip OpenCode.")] = False,
    no_pi: Annotated[bool, typer.Option("--no-pi", help="Skip Pi.")] = False,
    no_cline: Annotated[bool, typer.Option("--no-cline", help="Skip Cline.")] = False,
    no_openclaw: Annotated[bool, typer.Option("--no-openclaw", help="Skip OpenClaw.")] = False,
    no_repair: Annotated[bool, typer.Option("--no-repair", help="Keep hook records that transcripts lack.")] = False,
    as_json: AsJson = False,
) -> None:
    """Read the agents' transcripts into the history.

    Example: selftune sync --since 2027-01-31
    """
    flags = {"claude": no_claude, "codex": no_codex, "opencode": no_opencode}
    flags |= {"pi": no_pi, "cline": no_cline, "openclaw": no_openclaw}
    skip = [agent for agent, skipped in flags.items() if skipped]
    since = moment("--since", since)
    report = transport.post("/sync", since=since, dry_run=dry_run, force=force, skip=skip, repair=not no_repair)
    show(report, as_json, _describe_sync)


@app.command(rich_help_panel=DATA)
def ingest(
    agent: Annotated[
        str, typer.Argument(help=f"One of {', '.join(AGENT_TITLES)}.", autocompletion=one_of(*AGENT_TITLES))
    ],
    since: Since = None,
    dry_run: DryRun = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Sync one agent.

    Example: selftune ingest codex
    """
    report = transport.post("/sync", only=agent, since=moment("--since", since), dry_run=dry_run, force=force)
    show(report, as_json, _describe_sync)


@app.command(rich_help_panel=OBSERVE)
def sessions(
    session: Annotated[
        str | None, typer.Argument(metavar="ID", help="A session's id, or its start, to see its prompts.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every session.")] = False,
    limit: Limit = 20,
    agent: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """List sessions, with their prompts and skill uses.

    Example: selftune sessions --agent codex --limit 5
    """
    found = transport.get("/sessions", all=everything, limit=limit, agent=agent, session=session)
    show(found, as_json, _describe_one if session and len(found["sessions"]) == 1 else _describe_sessions)


@app.command(rich_help_panel=DATA)
def forget(
    session: Annotated[str | None, typer.Option(metavar="ID", help="One session.")] = None,
    project: Annotated[str | None, typer.Option(metavar="FOLDER", help="Every session so far in a folder.")] = None,
    before: Annotated[str | None, typer.Option(metavar="DATE", help="Everything before a date.")] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete history for good. A later sync does not bring it back.

    Example: selftune forget --project ~/code/secret --dry-run
    """
    before = moment("--before", before)
    done = transport.post("/forget", session=session, project=absolute(project), before=before, dry_run=dry_run)

    def describe(done: dict[str, Any]) -> None:
        amount = f"{counted(done['prompts'], 'prompt')} in {counted(done['sessions'], 'session')}"
        say(f"{'Would forget' if dry_run else 'Forgot'} {amount}. The agents' own transcripts are untouched.")
        if done["still_in"]:
            warn("These copies are left as they are, and may still hold them. Delete them yourself:")
            say("\n".join(f"  {home_relative(path)}" for path in done["still_in"]))
        if dry_run:
            next_for_real()
        elif project:
            next_step("selftune config set privacy.excluded_projects FOLDER...", "to keep new sessions out too")
        else:
            next_step("selftune sessions", "for what is left")

    show(done, as_json, describe)


def _describe_sync(report: dict[str, Any]) -> None:
    found = {name: counts for name, counts in report["sources"].items() if counts["available"]}
    if not found:
        say("No agent's history was found.")
        return next_step("selftune doctor")
    headings = ["Agent", "Scanned", "To sync" if report["dry_run"] else "Synced", "Skipped", "Failed"]
    table(headings, [[name, it["scanned"], it["synced"], it["skipped"], it["failed"]] for name, it in found.items()])
    if repaired := report["repair"]["repaired_records"]:
        say(f"Corrected {counted(repaired, 'hook record')} from the transcripts.")
    warn(*report["warnings"])
    return next_for_real() if report["dry_run"] else next_step("selftune status")


def _describe_sessions(found: dict[str, Any]) -> None:
    if not found["sessions"]:
        say("No sessions were found.")
        return next_step("selftune sync")
    ids = [session["session_id"] for session in found["sessions"]]
    is_short = sys.stdout.isatty() and len({it[:_SHORT_ID] for it in ids}) == len(ids)
    rows = [
        [
            session["session_id"][: _SHORT_ID if is_short else None],
            session["agent"],
            ago(session["ended_at"]),
            session["query_count"],
            session["trigger_count"],
            session["miss_count"],
            session["prompts"][0]["text"][:200] if session["prompts"] else "",
        ]
        for session in found["sessions"]
    ]
    headings = ["Session", "Agent", "When", "Prompts", "Triggers", "Misses", "First prompt"]
    table(headings, rows, optional=["Agent", "Prompts"], cut=True)
    return next_step("selftune sessions ID", "for one session" + ("; --all for older ones" if found["more"] else ""))


def _describe_one(found: dict[str, Any]) -> None:
    (session,) = found["sessions"]
    say(f"{paint(session['session_id'], 'bold')}  {session['agent']}  {home_relative(session['cwd'])}")
    tokens = counted(session["input_tokens"] + session["output_tokens"], "token")
    say(f"{counted(session['tool_calls'], 'tool call')}, {counted(session['errors'], 'error')}, {tokens}\n")
    rows = []
    for prompt in session["prompts"]:
        loaded = [
            f"{use['skill']} ({use['mode']})" for use in session["invocations"] if use["prompt_id"] == prompt["id"]
        ]
        rows.append([str(prompt["id"]), ago(prompt["at"]), ", ".join(loaded), prompt["text"][:500]])
    table(["ID", "When", "Skills", "Prompt"], rows, optional=["When"])
    next_step("selftune misses")
