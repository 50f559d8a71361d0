import json

import httpx
import pytest

from selftuned.demo.standin import answers
from selftuned.demo.standin.router import pick
from tests.programs import every_program
from tests.standin import Shell

DECK = "make me a slide deck about Q3"
CLEAR = "Create slides and decks for presentations."


def test_a_better_description_changes_the_pick():
    assert pick(DECK, {"pptx": "Helps with office documents."}) is None
    assert pick(DECK, {"pptx": CLEAR, "notes": "Take notes."}) == "pptx"


@pytest.mark.parametrize("prompt", ["use the pptx skill", "$pptx five pages", "/office:pptx"])
def test_a_named_skill_is_picked(prompt):
    assert pick(prompt, {"office:pptx": ""}) == "office:pptx"


@pytest.mark.parametrize("prompt", ["run the tests", "fix the loop in parser.py", "delete old.pptx"])
def test_ordinary_prompts_pick_nothing(prompt):
    assert pick(prompt, {"pptx": CLEAR, "run": "Launch the app.", "loop": "Repeat a prompt."}) is None


def ask(server, text):
    return httpx.post(f"{server.url}/v1/chat/completions", json={"messages": [{"role": "user", "content": text}]})


def test_a_question_is_answered_cleanly_or_messily(model_server, monkeypatch):
    monkeypatch.setitem(answers.ANSWERS, "echo", lambda question: {"said": question["text"]})
    question = 'Read this: {"task": "echo", "text": "hi"}'
    assert json.loads(ask(model_server, question).json()["choices"][0]["message"]["content"]) == {"said": "hi"}
    model_server.messy = True
    assert '\n{"said": "hi"}\n' in ask(model_server, question).json()["choices"][0]["message"]["content"]


def test_a_failure_lasts_as_long_as_asked(model_server):
    model_server.fail(429, times=1)
    assert [ask(model_server, "hello").status_code for _ in range(2)] == [429, 200]


@pytest.mark.parametrize("program", every_program())
def test_the_real_program_is_led_to_load_a_skill(program, model_server, home, tmp_path):
    skill = home / program.SKILLS / "pptx/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(f"---\nname: pptx\ndescription: {CLEAR}\n---\nOne idea on each page.\n")
    program.configure(home, model_server.url)
    model_server.script(DECK, Shell("echo looked-$((1+1))"))

    finished = program.run(home, model_server.url, f"{DECK} with pptx", tmp_path)

    assert finished.code == 0, finished.stderr
    sent = json.dumps([request.body for request in model_server.requests])
    assert "looked-2" in sent
    assert "One idea on each page." in sent
