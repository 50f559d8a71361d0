"""What is typed or requested to time each command and route. `surface.py` reports any that has no case here."""

from dataclasses import dataclass
from typing import Literal

from selftune_client.cli import COMMAND_MODULES
from selftune_client.main import HOOK_NAMES


@dataclass(frozen=True)
class Case:
    """A `{name}` is filled in by the `Scene` method of that name, outside the timing.

    A job runs once in each way. So does `whole`, which was asked to go through all history and may grow with it.
    """

    text: str
    kind: Literal["quick", "job", "whole"] = "quick"
    before: str = ""  # a command that is not timed
    verdict: bool = False  # exit code 1 is an answer, not a failure


def quick(*texts):
    return [Case(text) for text in texts]


def jobs(*texts):
    return [Case(text, "job") for text in texts]


DEPLOY = "deploy --skill xlsx --description {description}"
JOIN = "alpha join {hub}"
AGENT_COMMANDS = [name for name in COMMAND_MODULES["agents"] if name != "hook"]

COMMANDS = [
    *quick("--version", "--help", "status", "last", "skills", "skills pptx", "misses", "misses --search absent"),
    *quick("sessions", "sessions session-1", "why 'I need slides'", "label {prompt} --confirm --skill pptx"),
    *quick(
        "badge --skill pptx",
        "workflows --window 1000",
        "workflows save 1 --window 1000 --dry-run",
        "eval composability --skill pptx",
    ),
    *quick("review --skill pptx", "history --skill pptx", "watch --skill pptx"),
    *quick("proposals", "proposals list --all", "proposals show {deployed}"),
    *quick("config", "config get loop.paused", "config set budget.daily_calls 90", "config unset budget.daily_calls"),
    *quick("pause", "resume", "jobs", "jobs list", "jobs follow 1", "jobs cancel 1", "uninstall --dry-run"),
    *quick("daemon start", "daemon status", "daemon logs"),
    *quick("create init --name draft --description Drafts. --output-dir {new_folder}"),
    *quick(*(f"{agent} install --dry-run" for agent in AGENT_COMMANDS)),
    *quick(*(f"hook {name}" for name in HOOK_NAMES)),
    *(
        Case(f"{group} {words}")
        for group in ("schedule", "cron")
        for words in ("", "setup --format cron --dry-run", "list", "remove --dry-run")
    ),
    Case(DEPLOY),
    Case("rollback --skill xlsx", before=DEPLOY),
    Case("evolve rollback --skill xlsx", before=DEPLOY),
    Case("proposals approve {waiting}"),
    Case("proposals reject {waiting}"),
    Case("forget --session {doomed}", "whole"),
    Case("doctor", "whole", verdict=True),
    Case("workflows", "whole"),
    Case("sync", "whole"),
    Case("ingest claude", "whole"),
    Case("init --agent claude_code --no-service --no-autonomy", "whole"),
    Case("sessions --all", "whole"),
    Case("misses --all", "whole"),
    Case("export --output {archive}", "whole"),
    Case("import {last_archive}", "whole"),
    *jobs("misses --confirm --max-calls 3", "eval generate --skill pptx", "grade --skill pptx"),
    *jobs("grade auto --skill pptx", "eval unit-test --skill pptx --generate"),
    Case("eval unit-test --skill pptx", "job", verdict=True),
    *jobs("evolve --skill pptx --dry-run", "evolve body --skill pptx --target routing --dry-run"),
    *jobs("improve --skill pptx --dry-run", "search-run --skill pptx --surface routing --max-candidates 2"),
    Case("verify --skill-path draft --readiness-only", "job", verdict=True),
    Case("publish --skill-path draft --readiness-only --dry-run", "job", verdict=True),
    Case("run --dry-run", "whole"),
    Case("orchestrate --skill copy --review-required", "whole"),
    *quick("runs", "runs {run}", "run --due"),
    Case(JOIN, before="alpha leave"),
    Case("alpha status"),
    Case("alpha upload", "job"),
    Case("alpha leave", before=JOIN),
    *quick("dashboard --no-open --port 0", "dashboard --stop"),
    Case("daemon restart", "job"),
    Case("daemon stop", "job", before="daemon start"),
]

# Those that no command requests. The text is the method, the path and perhaps a body.
ROUTES = quick("GET /bill", "GET /jobs/1", "GET /schedule/due", "POST /detection")

# By page. Those under "action" are its buttons.
DASHBOARD = {
    "login": quick('POST /login {{"ticket": "{ticket}"}}'),
    "sidebar": quick("GET /frame", "GET /pulse"),
    "overview": quick("GET /overview", "GET /timeline"),
    "triage": quick("GET /misses", "GET /misses?q=absent"),
    "proposals": quick("GET /proposals?state=all", "GET /proposal?proposal_id={deployed}"),
    "skills": quick("GET /skills"),
    "skill": quick("GET /skill?skill=pptx", "GET /timeline?skill=pptx"),
    "sessions": quick("GET /sessions", "GET /sessions?q=absent"),
    "session": quick("GET /session?id=session-1"),
    "workflows": quick("GET /workflows"),
    "rivals": quick("GET /rivals"),
    "listings": quick("GET /listings"),
    "activity": quick("GET /activity", "GET /runs/{run}"),
    "action": [
        *quick("POST /pause", "POST /resume", "POST /jobs/1/cancel"),
        Case('POST /labels {{"prompt_id": {prompt}, "skill": "pptx", "needed": true}}'),
        Case('POST /proposals/approve {{"proposal_id": "{waiting}"}}'),
        Case('POST /proposals/reject {{"proposal_id": "{waiting}"}}'),
        Case('POST /rollback {{"proposal_id": "{deployed}"}}'),
        Case('POST /evolve {{"skill": "migrate"}}', "job"),
        Case("POST /sync", "whole"),
    ],
}

LEFT_OUT = {
    "repair-description": "it needs a file that the TypeScript selftune damaged",
    "POST /repair-description": "it needs a file that the TypeScript selftune damaged",
    "demo": "it has its own home and history",
    "grade baseline": "it runs the agent's own program",
    "POST /grade/baseline": "it runs the agent's own program",
}
