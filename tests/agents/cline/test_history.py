import json
import pickle

import pytest

from selftuned.agents.cline.adapter import build
from selftuned.agents.host import Host
from selftuned.base.errors import SelftuneError
from tests.agents.timeline import Timeline

START = 1_700_000_000_000
EXTENSION = ".config/Code/User/globalStorage/saoudrizwan.claude-dev"


def said(role, text, **more):
    return {"role": role, "content": [{"type": "text", "text": text}], **more}


def typed(text):
    return said("user", f'<user_input mode="act">{text}</user_input>')


def call(name, given, result, **more):
    use = {"type": "tool_use", "id": "call_0", "name": name, "input": given}
    metrics = {"inputTokens": 100, "outputTokens": 10, "cacheReadTokens": 40}
    outcome = {"type": "tool_result", "tool_use_id": "call_0", "name": name, "content": result, **more}
    return {"role": "assistant", "content": [use], "metrics": metrics}, {"role": "user", "content": [outcome]}


def load(name):
    return call("skills", {"skill": name.upper()}, f"<command-name>{name}</command-name>\n<command-instructions>")


def save(home, *messages, session="a", agent=None, started="2023-11-14T22:13:20Z", **more):
    folder = home / ".cline/data/sessions" / session
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{session}.json").write_text(json.dumps({"cwd": "/project", "started_at": started}))
    numbered = [{"id": f"{agent}{n}", "ts": START + n * 1000, **message} for n, message in enumerate(messages)]
    path = folder / f"{agent or session}.messages.json"
    path.write_text(json.dumps({"version": 1, "messages": numbered, **more}, indent=2))
    return path


@pytest.fixture
def history(home):
    return pickle.loads(pickle.dumps(build(Host({"HOME": str(home)})).history))


def test_a_turn_gives_its_prompt_uses_and_totals(home, history):
    save(
        home,
        typed("make a deck"),
        said("user", "[SYSTEM] This run is not complete"),
        *call("skills", {"skill": "absent"}, 'Skill "absent" not found.'),
        *load("pptx"),
        *call("run_commands", {"commands": ["make"]}, [{"query": "make", "success": False}]),
        said("user", "Context summary:", metadata={"kind": "compaction_summary"}),
        *call("submit_and_exit", {"summary": "Ready.", "verified": True}, "Recorded"),
    )
    seen = Timeline(history).sync()
    (activity,) = seen.activities.values()
    assert (seen.texts, seen.loads, seen.sessions["a"].cwd) == (["make a deck"], [("pptx", "model")], "/project")
    assert (activity.tools, activity.errors, activity.input_tokens) == ({"skills": 2, "run_commands": 1}, 2, 400)
    assert (activity.steps, activity.answer) == (["run_commands make"], "Ready.")
    assert (activity.finished, activity.compacted) == (True, True)


@pytest.mark.parametrize(
    ("message", "texts"),
    [
        (typed("<mode_notice>The user switched.</mode_notice>\ngo on"), ["go on"]),
        (typed("what is </user_input> for?"), ["what is </user_input> for?"]),
        (typed("half \ud83d\u2028an emoji"), ["half \ufffd\u2028an emoji"]),
        (typed('<user_command slash="release">The workflow</user_command> v2'), ["/release v2"]),
        (typed("System-delivered teammate async run updates:\n- done"), []),
        (typed("The user approved switching to act mode. Continue with the approved plan now."), []),
        (said("user", '<hook_context source="x">A hint</hook_context>'), []),
        (said("assistant", "<user_input>quoted</user_input>"), []),
    ],
)
def test_only_what_was_typed_is_a_prompt(home, history, message, texts):
    save(home, typed("first"), message)
    assert Timeline(history).sync().texts[1:] == texts


def test_a_command_and_the_loads_that_follow_are_one_use(home, history):
    save(
        home, typed("/notes for /pptx-dir"), *load("notes"), *load("notes"), *load("pptx"), typed("on"), *load("notes")
    )
    assert Timeline(history).sync().loads == [("notes", "user"), ("pptx", "model"), ("notes", "model")]


def test_reads_and_edits_of_skill_files(home, history):
    outcomes = [{"query": "a/SKILL.md", "success": True}, {"query": "x/SKILL.md:1-9", "success": False}]
    save(
        home,
        typed("tighten them"),
        *call("read_files", {"files": [{"path": "a/SKILL.md"}, {"path": "x/SKILL.md"}]}, outcomes),
        *call("read_files", "y/SKILL.md", '{"error":"denied"}', is_error=True),
        *call("run_commands", {"commands": "cat ~/b/SKILL.md"}, []),
        *call("editor", {"path": "a/SKILL.md"}, '{"query":"edit:a/SKILL.md","success":false}'),
        *call("apply_patch", {"input": "*** Add File: c/SKILL.md\n"}, "{}"),
    )
    seen = Timeline(history).sync()
    (activity,) = seen.activities.values()
    assert [use.path for use in seen.uses.values()] == ["/project/a/SKILL.md", f"{home}/b/SKILL.md"]
    assert (activity.edited, activity.errors) == (["/project/a/SKILL.md", "/project/c/SKILL.md"], 3)


def test_subagents_forks_and_imports_add_no_prompt(home, history):
    turn = typed("make a deck"), *load("pptx")
    save(home, *turn)
    save(home, typed("Take notes"), *load("notes"), agent="agent_1")
    save(home, *turn, typed("shorter"), session="fork", started="2023-11-14T22:13:22.5Z")
    save(home, said("user", "from elsewhere"), said("assistant", "Yes."), session="z", origin={"mode": "import"})
    seen = Timeline(history).sync()
    assert [(it.session, it.text) for it in seen.prompts.values()] == [("a", "make a deck"), ("fork", "shorter")]
    assert [(use.session, use.name) for use in seen.uses.values()] == [("a", "pptx"), ("a", "notes")]


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_reading_as_it_grows_gives_the_same_records(home, history, stride):
    messages = [typed("/notes now"), *load("notes"), typed("a deck"), *load("pptx"), said("assistant", "Done.")] * 2
    live = Timeline(history)
    for end in [*range(0, len(messages), stride), len(messages)]:
        save(home, *messages[:end])
        live.sync()
    assert len(live.uses) == 4
    assert live.records == Timeline(history).sync().records


def test_a_conversation_that_was_cut_back_is_read_from_its_start(home, history):
    save(home, typed("a"), typed("b"), typed("c"))
    seen = Timeline(history).sync()
    save(home, typed("a"), typed("d") | {"id": "d"}, typed("e") | {"id": "e"})
    assert seen.sync().texts == list("abcde")


def test_damage_and_other_formats_are_reported(home, history):
    def code():
        with pytest.raises(SelftuneError) as raised:
            Timeline(history).sync()
        return raised.value.code

    path = save(home, typed("go"), {"role": "assistant", "content": 7})
    assert Timeline(history).sync().damaged == 1
    path.write_bytes(path.read_bytes()[:-20])
    assert code() == "FILE_INCOMPLETE"
    save(home, typed(""), said("assistant", "A nice picture."))
    assert Timeline(history).sync().texts == []
    save(home, typed("go"), version=2)
    assert code() == "UNKNOWN_FORMAT"
    save(home, said("user", "<request>go</request>"), said("assistant", "Done."))
    assert code() == "UNKNOWN_FORMAT"


@pytest.mark.parametrize(
    ("variable", "place"),
    [("CLINE_DIR", ".cline"), ("CLINE_DATA_DIR", ".cline/data"), ("CLINE_SESSION_DATA_DIR", ".cline/data/sessions")],
)
def test_overrides_move_the_sessions(home, variable, place):
    path = save(home, typed("go"))
    history = build(Host({"HOME": "/absent", variable: str(home / place)})).history
    assert list(history.sources()) == [history.source_at(str(path))] != [None]


def save_task(root, *messages):
    shown = [
        {"ts": START + n, "type": "say", "say": kind, "text": text if isinstance(text, str) else json.dumps(text)}
        for n, (kind, text) in enumerate(messages)
    ]
    (root / "tasks/17").mkdir(parents=True)
    (root / "tasks/17/ui_messages.json").write_text(json.dumps(shown))


def test_an_editor_task(home, history):
    save_task(
        home / EXTENSION,
        ("text", "make a deck"),
        ("api_req_started", {"request": "# Current Working Directory (/my (old) app) Files\n", "cacheReads": 9}),
        ("tool", {"tool": "useSkill", "path": "absent"}),
        ("api_req_started", {"request": '[use_skill for "absent"] Result:\nError: Skill "absent" not found.'}),
        ("tool", {"tool": "useSkill", "path": "pptx"}),
        ("api_req_started", {"request": '[use_skill for "pptx"] Result:\n# Skill "pptx" is now active', "tokensIn": 1}),
        ("completion_result", "Ready.HAS_CHANGES"),
        ("user_feedback", "fix the notes skill"),
        ("tool", {"tool": "readFile", "path": "notes/SKILL.md"}),
        ("api_req_started", {"request": "[read_file for 'notes/SKILL.md'] Result:\n---"}),
        ("tool", {"tool": "editedExistingFile", "path": "notes/SKILL.md"}),
    )
    seen = Timeline(history).sync()
    first, second = seen.activities.values()
    assert (seen.texts, seen.loads) == (["make a deck", "fix the notes skill"], [("pptx", "model"), ("notes", "read")])
    assert (first.answer, first.input_tokens, second.edited) == ("Ready.", 10, ["/my (old) app/notes/SKILL.md"])
    assert home / EXTENSION / "tasks" in history.folders()


def test_a_task_that_does_not_state_its_folder_is_looked_up(home, history):
    save_task(home / ".cline/data", ("task", "go"))
    (home / ".cline/data/state").mkdir()
    (home / ".cline/data/state/taskHistory.json").write_text('[{"id": "17", "cwdOnTaskInitialization": "/app"}]')
    assert Timeline(history).sync().sessions["17"].cwd == "/app"
