"""Each real agent program, with the hooks that selftune installs and the stand-in model."""

import pytest

from tests.box import eventually
from tests.programs import every_program

SEEN_LIVE = "make the Q3 slide deck with pptx"
SEEN_LATER = "make the Q4 slide deck with pptx"


def timeline(box):
    sessions = box.json("sessions", "--all")["sessions"]
    return sorted(
        (
            session["agent"],
            [prompt["text"] for prompt in session["prompts"]],
            [use["skill"] for use in session["invocations"]],
        )
        for session in sessions
    )


def restart_daemon(box, home):
    box.text("daemon", "stop")
    box.env |= {"HOME": str(home), "SELFTUNE_CONFIG_DIR": str(box.state)}
    box.text("daemon", "start")


@pytest.mark.parametrize("program", every_program())
def test_a_turn_arrives_by_hook_and_then_exactly_once_by_sync(program, box, model_server, tmp_path):
    agent = program.__name__.rpartition(".")[2]
    live, later = (agent, [SEEN_LIVE], ["pptx"]), (agent, [SEEN_LATER], ["pptx"])

    def ask(prompt):
        finished = program.run(box.home, model_server.url, prompt, box.project)
        assert finished.code == 0, finished.stderr

    box.add_skill("pptx", "Create slides and decks.", root=program.SKILLS)
    program.configure(box.home, model_server.url)
    box.text("init", "--agent", agent, "--no-service", "--no-autonomy")

    restart_daemon(box, tmp_path)  # it cannot see the transcripts from there, so all that it learns is from hooks
    ask(SEEN_LIVE)
    assert eventually(lambda: [session for session in timeline(box) if session[2]]) == [live]

    box.text("daemon", "stop")
    ask(SEEN_LATER)

    restart_daemon(box, box.home)
    for flags in ([], ["--force"]):
        box.json("sync", *flags)
        assert timeline(box) == [live, later]
