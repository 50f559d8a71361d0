import json
import os
from typing import Annotated, Any

import typer

from selftune_client import lifecycle, transport
from selftune_client.completion import setting_keys
from selftune_client.errors import Failure
from selftune_client.options import START, AgentName, AsJson, DryRun, exit_unless, here
from selftune_client.render import counted, home_relative, next_step, paint, say, show, warn
from selftune_client.screens import next_for_real, print_bill, print_edits, spell_tally

app = typer.Typer()
config = typer.Typer()

Key = Annotated[str, typer.Argument(metavar="SETTING", help="Such as budget.daily_calls.", autocompletion=setting_keys)]
_STATUS_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red"}
_SECRET_ENDINGS = ("KEY", "TOKEN", "SECRET", "PASSWORD")


@app.command(rich_help_panel=START)
def init(
    agent: AgentName = None,
    no_service: Annotated[bool, typer.Option("--no-service", help="Install no systemd or launchd service.")] = False,
    no_autonomy: Annotated[bool, typer.Option("--no-autonomy", help="Only observe: spend and change nothing.")] = False,
    no_sync: Annotated[bool, typer.Option("--no-sync", help="Do not read past sessions.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set selftune up. It installs the hooks, the agent skill and the service, reads your history and turns the
    loop on.

    Example: selftune init --agent claude_code --no-autonomy
    """
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.endswith(_SECRET_ENDINGS) and f"{name}{value}".isprintable()
    }
    choices = {"agent": agent, "service": not no_service, "autonomy": not no_autonomy, "sync": not no_sync}
    _start_moving_in()
    report = transport.post("/init", environment=environment, **choices)
    if report["service"] and report["service"]["hand_over"]:
        lifecycle.hand_over()
        report["bill"] = transport.get("/bill", agent=agent)  # without the shell's keys, the payer may differ
    show(report, as_json, _describe_init)


@app.command(rich_help_panel=START)
def doctor(as_json: AsJson = False) -> None:
    """Check that everything works. It covers the daemon, database, hooks, transcripts, model and skill files, and
    exits 1 if a check fails.

    Example: selftune doctor
    """
    diagnosis = transport.get("/doctor", cwd=here())
    show(diagnosis, as_json, _describe_diagnosis)
    exit_unless(diagnosis["healthy"])


@app.command(rich_help_panel=START)
def uninstall(dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Remove what `init` added and stop the daemon. Your data stays.

    Example: selftune uninstall --dry-run
    """
    manager = lifecycle.installed_manager()
    report = transport.post("/uninstall", dry_run=dry_run)
    if not dry_run:
        lifecycle.stop(manager)

    def describe(report: dict[str, Any]) -> None:
        print_edits(report["changes"], dry_run)
        warn(*report["notes"])
        say(f"Your skills stay as they are, and your history stays in {home_relative(report['data'])}.")
        if dry_run:
            next_for_real()
        else:
            next_step("selftune init", "if you want it back")

    show(report, as_json, describe)


app.add_typer(config, name="config", rich_help_panel=START)


@config.callback(invoke_without_command=True)
def show_config(context: typer.Context, as_json: AsJson = False) -> None:
    """Show or change the settings.

    Example: selftune config
    """
    if context.invoked_subcommand is None:
        show(transport.get("/config"), as_json, _describe_config)


@config.command("get")
def get_setting(key: Key, as_json: AsJson = False) -> None:
    """Print one setting.

    Example: selftune config get budget.daily_calls
    """
    show(transport.get("/config", key=key), as_json, lambda found: print(_spelled(found["settings"][0]["value"])))


@config.command("set", context_settings={"ignore_unknown_options": True})
def set_setting(
    key: Key,
    values: Annotated[list[str], typer.Argument(metavar="VALUE", help="Its value, or a list's items.")],
    as_json: AsJson = False,
) -> None:
    """Change one setting. It applies at once.

    Example: selftune config set budget.daily_calls 50
    """
    show(transport.post("/config", key=key, values=values), as_json, _describe_change)


@config.command("unset")
def unset_setting(key: Key, as_json: AsJson = False) -> None:
    """Return one setting to its default.

    Example: selftune config unset budget.daily_calls
    """
    show(transport.post("/config", key=key), as_json, _describe_change)


def _start_moving_in() -> None:
    """A daemon refuses another program's database, unless it is told that the user has asked for `init`."""
    try:
        lifecycle.start()
    except Failure as failure:
        if failure.code != "FOREIGN_DATABASE":
            raise
        lifecycle.start("--move-in")


def _describe_init(report: dict[str, Any]) -> None:
    if moved := report["moved_in"]:
        say(f"Moved in from the TypeScript selftune: {spell_tally(moved['found'])}.")
        say(f"An untouched copy of its data is in {home_relative(moved['untouched_copy'])}.")
        say("Only the copy has its grades, token counts, losing candidates, package searches and settings.")
        for schedule in moved["schedules"]:
            say(f"Removed its schedule: {home_relative(schedule)}")
        warn(*moved["warnings"])
    for agent in report["agents"]:
        files = ", ".join(home_relative(edit["path"]) for edit in agent["changes"])
        say(f"{paint(agent['title'], 'bold')}: hooks", f"installed in {files}" if files else "already in place")
        if agent["next_step"]:
            warn(f"  {agent['next_step']}")
    for path in report["agent_skill"]["retired"]:
        say(f"Moved {home_relative(path)}, which taught the old commands, to typescript-copy in selftune's folder.")
    if any(edit["action"] == "create" for edit in report["agent_skill"]["changes"]):
        say(f'{paint("Agent skill", "bold")}: installed. Ask your agent "how are my skills doing?"')
    for path in report["agent_skill"]["kept"]:
        warn(f"Kept your {home_relative(path)}. To get this version's, move it away and run `selftune init` again.")
    if service := report["service"]:
        for entry in service["entries"]:
            say(f"{paint('Service', 'bold')}: {entry['format']} runs the daemon from {home_relative(entry['path'])}")
        if old := [edit for edit in service["changes"] if edit["action"] == "remove"]:
            print_edits(old, dry_run=False)
        warn(*service["notes"])
    history = f"{counted(report['prompts'], 'prompt')} in {counted(report['sessions'], 'session')}"
    say(f"Found {counted(report['skills'], 'skill')} and {history}.")
    warn(*report["sync"]["warnings"] if report["sync"] else [])
    print_bill(report["bill"])
    next_step("selftune status")


def _describe_diagnosis(diagnosis: dict[str, Any]) -> None:
    for check in diagnosis["checks"]:
        say(
            f"{paint(check['status'], _STATUS_COLOURS[check['status']])}  {check['name']}: {check['message']}", indent=6
        )
        if check["status"] != "pass" and check["path"]:
            say(f"      {paint(home_relative(check['path']), 'dim')}")
        if check["fix"]:
            say(f"      Fix: {check['fix']}")
    summary = diagnosis["summary"]
    say(f"\n{summary['pass']} passed, {counted(summary['warn'], 'warning')}, {summary['fail']} failed.")
    next_step(
        "selftune status" if diagnosis["healthy"] else "selftune doctor",
        "" if diagnosis["healthy"] else "after the fixes",
    )


def _describe_config(found: dict[str, Any]) -> None:
    for it in found["settings"]:
        value = json.dumps(it["value"], ensure_ascii=False)
        say(f"{paint(it['key'], 'bold')} = {value if it['value'] == it['default'] else paint(value, 'cyan')}", indent=4)
        say(paint(f"    {it['description']}", "dim"))
    next_step("selftune config set SETTING VALUE", f"or edit {home_relative(found['path'])}")


def _describe_change(found: dict[str, Any]) -> None:
    for it in found["settings"]:
        say(f"{paint(it['key'], 'bold')} is now {json.dumps(it['value'], ensure_ascii=False)}.")
    next_step("selftune doctor", "to check the setup")


def _spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
