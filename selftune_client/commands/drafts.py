"""`create init`, `verify` and `publish`."""

import os
from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.options import (
    AUTHOR,
    AgentName,
    AsJson,
    DryRun,
    EvalSet,
    SkillName,
    SkillPath,
    ValidationMode,
    absolute,
    exit_unless,
    here,
)
from selftune_client.packages import Tests, package_choice, print_evaluations
from selftune_client.render import counted, home_relative, next_step, paint, say, show, warn
from selftune_client.screens import next_after_deploy, next_for_real, typed_path

app = typer.Typer()
create = typer.Typer(help="Start a new skill.")
app.add_typer(create, name="create", rich_help_panel=AUTHOR)

ReadinessOnly = Annotated[bool, typer.Option("--readiness-only", help="Check the files, and call no model.")]
MinPassRate = Annotated[float, typer.Option(metavar="SHARE", help="How much of the routing must be right.")]

_HEADLINES = {
    "passed": ("Passed.", "green"),
    "ready": ("Ready. Nothing was measured.", "green"),
    "not_ready": ("Not ready.", "red"),
    "failed": ("Failed.", "red"),
    "not_measured": ("Not measured.", "red"),
}


@create.command()
def init(
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The skill's name.")],
    description: Annotated[str, typer.Option(metavar="TEXT", help="What it does, and when to use it.")],
    output_dir: Annotated[str | None, typer.Option(metavar="DIR", help="Where to make its folder.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a SKILL.md there, keeping a copy.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a draft package. No agent loads it until you publish it.

    Example: selftune create init --name minutes --description "Writes the minutes of a meeting."
    """

    def describe(created: dict[str, Any]) -> None:
        for path in created["written_paths"]:
            say("Wrote", home_relative(path))
        if created["is_live"]:
            warn("An agent loads skills from that folder, so this one is live already.")
        next_step(_command("verify", created["skill_path"]), "once you have written its instructions")

    fields = {"name": name, "description": description, "output_dir": absolute(output_dir), "force": force}
    show(transport.post("/create/init", **fields, cwd=here()), as_json, describe)


@app.command(rich_help_panel=AUTHOR)
def verify(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    agent: AgentName = None,
    eval_set: EvalSet = None,
    tests: Tests = None,
    readiness_only: ReadinessOnly = False,
    min_pass_rate: MinPassRate = 0.8,
    validation_mode: ValidationMode = "auto",
    as_json: AsJson = False,
) -> None:
    """Check and measure a package. It checks the files, then measures routing, results and cost. Exits 1 unless it
    passes.

    Example: selftune verify --skill-path drafts/minutes --tests minutes-tests.json
    """

    def describe(report: dict[str, Any]) -> None:
        _describe_verification(report)
        if report["verdict"] == "passed" and report["is_draft"]:
            next_step(_command("publish", report["skill_path"]), "with the same options")
        elif report["verdict"] == "ready":
            next_step(_command("verify", report["skill_path"]), "to measure it")
        elif report["verdict"] == "passed":
            next_step("selftune status")

    report = transport.post(
        "/verify",
        **package_choice(skill, skill_path, agent, eval_set, tests),
        readiness_only=readiness_only,
        min_pass_rate=min_pass_rate,
        validation_mode=validation_mode,
    )
    show(report, as_json, describe)
    exit_unless(report["verified"])


@app.command(rich_help_panel=AUTHOR)
def publish(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    agent: AgentName = None,
    to: Annotated[str | None, typer.Option(metavar="DIR", help="A folder of skills, in place of the agent's.")] = None,
    eval_set: EvalSet = None,
    tests: Tests = None,
    readiness_only: ReadinessOnly = False,
    min_pass_rate: MinPassRate = 0.8,
    validation_mode: ValidationMode = "auto",
    force: Annotated[bool, typer.Option("--force", help="Replace files there that you wrote or changed.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Verify a draft, install it for your agent, and watch it. One rollback undoes it all.

    Example: selftune publish --skill-path drafts/minutes
    """
    report = transport.post(
        "/publish",
        **package_choice(skill, skill_path, agent, eval_set, tests),
        to=absolute(to),
        readiness_only=readiness_only,
        min_pass_rate=min_pass_rate,
        validation_mode=validation_mode,
        force=force,
        dry_run=dry_run,
    )
    show(report, as_json, _describe_publishing)
    exit_unless(report["verification"]["verified"])


def _describe_verification(report: dict[str, Any]) -> None:
    for check in report["checks"]:
        if check["status"] == "warn":
            warn(check["message"])
    if report["package_evaluation"]:
        print_evaluations({report["skill_name"]: report["package_evaluation"]})
        tests = report["unit_tests"]
        passed = f"{tests['passed']} of {counted(tests['total'], 'unit test')} passed"
        say(f"{passed if tests['total'] else 'It has no unit tests'}; {counted(report['llm_calls'], 'model call')}.")
    say(paint(*_HEADLINES[report["verdict"]]))
    for problem in report["problems"]:
        say(f"  {problem}")
    if report["verdict"] == "failed":
        next_step(_command("improve --scope package", report["skill_path"]), "with the same files")
    elif report["verdict"] == "not_ready":
        next_step(_command("verify", report["skill_path"]), "after the fixes")
    elif report["verdict"] == "not_measured":
        next_step("selftune doctor", "to check the model")


def _describe_publishing(report: dict[str, Any]) -> None:
    _describe_verification(report["verification"])
    files = f"{counted(len(report['files']), 'file')} in {home_relative(os.path.dirname(report['installed_path']))}"
    if report["published"]:
        say(paint("Published", "green"), f"{files}.")
        next_after_deploy(_command("watch", report["installed_path"]))
    elif report["verification"]["verified"]:
        say(report["reason"] + (f" It would write {files}." if report["files"] else ""))
        next_for_real()


def _command(command: str, path: str) -> str:
    return f"selftune {command} --skill-path {typed_path(os.path.dirname(path))}"
