import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from selftune_client.commands.evolve import print_evolution
from selftune_client.commands.watch import print_watch
from selftune_client.detection import print_misses
from selftune_client.errors import Failure
from selftune_client.options import START, AsJson
from selftune_client.render import counted, harmless, next_step, paint, show
from selftune_client.screens import print_diff

app = typer.Typer()

_STAND_IN = (
    "The model is a built-in stand-in that counts shared words. It shows the machinery, not a model's judgement."
)
_MISSES_SHOWN = 6


@app.command(rich_help_panel=START)
def demo(
    seed: Annotated[int, typer.Option(help="Draws another sample history.")] = 1,
    as_json: AsJson = False,
) -> None:
    """See the whole loop on a sample history. It needs no agent or login, and touches none of your files.

    Example: selftune demo --dashboard
    """
    with tempfile.TemporaryDirectory(prefix="selftune-demo-") as folder:
        home, reports = os.path.realpath(folder), {}
        if not as_json:
            print(f"This runs the real pipeline in a scratch folder.\n{paint(_STAND_IN, 'yellow')}", flush=True)
        for step, report in _tour(home, seed):
            reports[step] = report
            if not as_json:
                title, describe = _STEPS[step]
                print(f"\n{paint(f'{len(reports)}. {title}', 'bold')}")
                describe(harmless(report))
                sys.stdout.flush()
        show({"model": _STAND_IN, **reports}, as_json, lambda _: next_step("selftune init", "for your own skills"))


def _tour(home: str, seed: int) -> Iterator[tuple[str, Any]]:
    command = [sys.executable, "-P", "-m", "selftuned.demo", home, str(seed)]
    with subprocess.Popen(command, cwd=home, env={**os.environ, "HOME": home}, stdout=subprocess.PIPE) as tour:
        for step, report in map(json.loads, tour.stdout or []):
            if step == "error":
                raise Failure(**report)
            yield step, report
    if tour.returncode:
        raise Failure("INTERNAL_ERROR", "The demo failed unexpectedly.", "Please report the error above.")


def _describe_history(history: dict[str, Any]) -> None:
    sessions = f"{counted(history['prompts'], 'prompt')} in {counted(history['sessions'], 'session')}"
    print(f"A sample user has {counted(history['skills'], 'skill')}, and typed {sessions}.")


def _describe_misses(found: dict[str, Any]) -> None:
    print_misses(found["misses"][:_MISSES_SHOWN])
    print()
    for (skill, remedy), count in Counter((it["skill"], it["remedy"]) for it in found["misses"]).most_common():
        print(f"{paint(skill, 'bold')} stayed silent {counted(count, 'time')}. {remedy}")


def _describe_rollback(report: dict[str, Any]) -> None:
    print_watch(report)
    if report["rolledBack"]:
        print("SKILL.md is", "back, byte for byte." if report["restored_exactly"] else paint("not as it was.", "red"))


_STEPS: dict[str, tuple[str, Callable[[dict[str, Any]], None]]] = {
    "history": ("Observe", _describe_history),
    "misses": ("Find the silent misses, and their causes", _describe_misses),
    "evolution": (
        "Rewrite the description, prove it on prompts that its writer never saw, and deploy",
        print_evolution,
    ),
    "first_watch": ("Watch the next week's prompts", print_watch),
    "harm": ("Now someone deploys a harmful description", lambda deployed: print_diff(deployed["diff"])),
    "second_watch": ("The misses return", _describe_rollback),
}
