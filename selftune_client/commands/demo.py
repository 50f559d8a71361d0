import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from selftune_client.commands.dashboard import open_in_browser
from selftune_client.commands.evolve import print_evolution
from selftune_client.commands.watch import print_watch
from selftune_client.detection import print_misses
from selftune_client.errors import Failure
from selftune_client.options import START, AsJson
from selftune_client.render import counted, harmless, next_step, paint, say, show
from selftune_client.screens import print_diff

app = typer.Typer()

_STAND_IN = (
    "The model is a built-in stand-in that counts shared words. It shows the machinery, not a model's judgement."
)
_MISSES_SHOWN = 6


@app.command(rich_help_panel=START)
def demo(
    seed: Annotated[int, typer.Option(help="Draws another sample history.")] = 1,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Then open the result in the dashboard.")] = False,
    as_json: AsJson = False,
) -> None:
    """See the whole loop on a sample history. It needs no agent or login, and touches none of your files.

    Example: selftune demo --dashboard
    """
    with tempfile.TemporaryDirectory(prefix="selftune-demo-") as folder:
        home, reports = os.path.realpath(folder), {}
        if not as_json:
            say(f"This runs the real pipeline in a scratch folder.\n{paint(_STAND_IN, 'yellow')}")
            sys.stdout.flush()
        for step, report in _tour(home, seed):
            reports[step] = report
            if not as_json:
                title, describe = _STEPS[step]
                say(f"\n{paint(f'{len(reports)}. {title}', 'bold')}")
                describe(harmless(report))
                sys.stdout.flush()
        with _dashboard_of(home) if dashboard else contextlib.nullcontext() as url:
            show({"model": _STAND_IN, **reports, "url": url}, as_json, _describe_ending)
            sys.stdout.flush()
            if url:
                open_in_browser(url)
                _wait_for_interrupt()


@contextlib.contextmanager
def _dashboard_of(home: str) -> Iterator[str]:
    """A daemon of the demo's own, which can see nothing but the scratch folder."""

    def run(*words: str) -> subprocess.CompletedProcess[bytes]:
        command = [sys.executable, "-P", "-m", "selftune_client.main", *words, "--json"]
        return subprocess.run(command, cwd=home, env={"HOME": home, "PATH": home}, capture_output=True)

    try:
        opened = run("dashboard", "--no-open")
        if opened.returncode:
            raise Failure(**json.loads(opened.stderr)["error"])
        yield json.loads(opened.stdout)["url"]
    finally:
        run("daemon", "stop")


def _wait_for_interrupt() -> None:
    endings = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    signal.sigwait(endings)


def _describe_ending(done: dict[str, Any]) -> None:
    if done["url"]:
        say(f"\nThe demo's dashboard is at {paint(done['url'], 'cyan')}")
        say("Press Ctrl-C to close it and remove the sample.")
    next_step("selftune init", "for your own skills")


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
    say(f"A sample user has {counted(history['skills'], 'skill')}, and typed {sessions}.")


def _describe_misses(found: dict[str, Any]) -> None:
    print_misses(found["misses"][:_MISSES_SHOWN])
    print()
    for (skill, remedy), count in Counter((it["skill"], it["remedy"]) for it in found["misses"]).most_common():
        say(f"{paint(skill, 'bold')} stayed silent {counted(count, 'time')}. {remedy}")


def _describe_rollback(report: dict[str, Any]) -> None:
    print_watch(report)
    if report["rolledBack"]:
        say("SKILL.md is", "back, byte for byte." if report["restored_exactly"] else paint("not as it was.", "red"))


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
