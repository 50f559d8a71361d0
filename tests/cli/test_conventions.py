import json
import os
import subprocess
import sys

import pytest
import typer

from selftune_client import help as manual
from selftune_client import locations, render
from selftune_client.cli import COMMAND_MODULES, build_app, run
from tests.cli.references import root_command, walk
from tests.cli.terminal import on_terminal

COMMANDS = dict(walk(root_command()))
DECK = "Makes slide decks and PowerPoint presentations."


@pytest.fixture
def narrow(monkeypatch):
    monkeypatch.setattr(render, "columns", lambda: 80)


def test_each_command_has_short_help_an_example_and_json(narrow):
    for path, command in COMMANDS.items():
        text = manual.spell_help(command, path)
        assert all(len(line) <= 80 for line in text.partition("\nExamples\n")[0].splitlines()), path
        assert "\nExamples\n  selftune " in text, path
        assert all(meaning for _, meaning in manual.parameters(command)), path
        if path != "selftune":
            assert len(manual.summary(command)) <= 63, path
            runs = getattr(command, "invoke_without_command", True) and path != "selftune hook"
            assert any("--json" in it.opts for it in command.params) == runs, path
    assert "Commands" not in manual.panels(COMMANDS["selftune"])


def test_each_module_is_listed_with_its_commands():
    for names in COMMAND_MODULES.values():
        assert set(typer.main.get_command(build_app(names[0])).commands) == set(names)


@pytest.mark.parametrize("words", [[], ["help"], ["-h"], ["eval"], ["help", "evolve"], ["--help", "evolve", "body"]])
def test_ways_to_ask_for_help(words, capsys):
    assert run(words) == 0
    path = " ".join(["selftune", *(word for word in words if word not in ("help", "-h", "--help"))])
    assert capsys.readouterr().out.startswith(f"Usage: {path} ")


@pytest.mark.parametrize(
    ("line", "code", "hint"),
    [
        ("stauts", "UNKNOWN_COMMAND", "`selftune status`"),
        ("approve x", "UNKNOWN_COMMAND", "`selftune proposals approve`"),
        ("daemon strat", "UNKNOWN_COMMAND", "`selftune daemon start`"),
        ("evolve pptx", "UNKNOWN_COMMAND", "`selftune evolve --skill pptx`"),
        ("evolve --skil pptx", "INVALID_FLAG", "--skill"),
        ("evolve --dry-run rollback --skill pptx", "INVALID_FLAG", "--dry-run"),
        ("deploy --skill pptx", "MISSING_FLAG", "--description"),
    ],
)
def test_a_mistake_is_refused_with_a_hint(line, code, hint, capsys):
    assert run(["--json", *line.split()]) == 1
    printed = capsys.readouterr()
    error = json.loads(printed.err)["error"]
    assert (printed.out, error["code"]) == ("", code)
    assert hint in error["message"] + error["suggestion"]


def test_prose_wraps_between_words_and_keeps_commands_whole(narrow, capsys):
    render.say(f"  {'word ' * 13}then `selftune evolve --skill pptx`.")
    assert capsys.readouterr().out.splitlines()[1] == "  `selftune evolve --skill pptx`."


def test_a_narrow_table_gives_up_optional_columns_and_measures_wide_letters(narrow, capsys):
    render.table(["Skill", "Extra", "Prompt"], [["幻灯片", "x" * 40, "做" * 60]], optional=["Extra"], cut=True)
    heading, row = capsys.readouterr().out.splitlines()
    assert (heading, render.width(row), row[-1]) == ("Skill   Prompt", 80, "…")


def test_screens_fit_end_with_a_next_step_and_carry_no_escapes(box):
    box.add_skill("pptx", f"{DECK} \x1b]0;title\x07")
    box.add_session([("Make a slide deck about hiring", "pptx")], hours_ago=2)
    box.add_session([f"Make a slide deck presentation \x1b[2J\x9b31m\u202e {'about the budget ' * 9}"], hours_ago=1)
    box.text("sync")
    box.text("deploy", "--skill", "pptx", "--description", f"{DECK} Also pitch decks.")
    for line in ("misses", "status", "last", "sessions", "skills", "skills pptx", "history", "config", "jobs"):
        screen = on_terminal(box, *line.split(), NO_COLOR="1")
        assert not set(screen) & set("\x1b\x9b\x07\u202e"), line
        assert max(map(len, screen.splitlines())) <= 80, screen
        assert screen.split("\n\n")[-1].startswith("Next: selftune "), line
    assert box.error("misses", "--limit", "0")["message"].startswith("--limit: it should be")
    assert "Under watch\n- pptx, deployed just now" in box.text("status")
    assert "\x1b[36mselftune " in on_terminal(box, "status")
    assert "not enough data" in on_terminal(box, "watch", "--skill", "pptx")
    assert box.text("forget", "--before", "2020-01-01", "--dry-run").endswith("forget --before 2020-01-01  to do it\n")


def test_completion_offers_plain_names_and_never_starts_the_daemon(box):
    def offered(line):
        asking = {"_SELFTUNE_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return subprocess.run([box.program], env=box.env | asking, capture_output=True, text=True).stdout.split()

    box.add_skill("pptx", DECK)
    box.add_skill("p$(touch x)", DECK)
    assert offered("selftune evolve ro") == ["rollback"]
    assert offered("selftune evolve --skill ") == []
    assert not box.state.exists()
    box.text("daemon", "start")
    assert offered("selftune evolve --skill p") == ["pptx"]
    assert offered("selftune config set budget.daily_c") == ["budget.daily_calls"]


def test_a_reinstall_is_a_newer_build_even_if_a_file_keeps_its_old_time(tmp_path, monkeypatch):
    module = tmp_path / "locations.py"
    module.touch()
    monkeypatch.setattr(locations, "__file__", str(module))
    os.utime(module, (5, 5))
    os.utime(tmp_path, (9, 9))
    assert locations.build().endswith(".9")


def test_a_quick_command_imports_no_renderer(box):
    command = [sys.executable, "-X", "importtime", box.program, "daemon", "status"]
    report = subprocess.run(command, env=box.env, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}
    assert "httpx" in imported
    assert not imported & {"rich", "pygments", "click", "selftuned"}


@pytest.mark.parametrize("command", ["last --json", "misses --skill pptx --limit 5", "skills pptx --json"])
def test_a_quick_command_imports_nothing_heavy(box, command):
    box.add_skill("pptx", "Create slide decks.")
    box.text("daemon", "start")
    box.env["PYTHONPROFILEIMPORTTIME"] = "1"
    finished = box.run(*command.split())
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert finished.returncode == 0
    assert "httpx" in imported
    assert not imported & {"pydantic", "rich", "click"}
