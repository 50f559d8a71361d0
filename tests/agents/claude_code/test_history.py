import itertools
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from selftuned.agents.records import Batch, Listed
from selftuned.base.clock import to_iso
from selftuned.base.errors import SelftuneError
from tests.programs import claude_code
from tests.standin import Say

TRANSCRIPT = ".claude/projects/-app/s1.jsonl"
_serial = itertools.count()


def record(kind, **fields):
    number = next(_serial)
    return {"type": kind, "uuid": f"u{number}", "timestamp": to_iso(number), "sessionId": "s1", "cwd": "/app", **fields}


def user(content, **fields):
    return record("user", message={"role": "user", "content": content}, **fields)


def assistant(block, message_id=None, output=5):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": output}
    return record("assistant", message={"id": message_id or f"m{next(_serial)}", "content": [block], "usage": usage})


def text(words):
    return {"type": "text", "text": words}


def tool(name, failed=False, **given):
    call = f"t{next(_serial)}"
    result = {"type": "tool_result", "tool_use_id": call, "content": "output", "is_error": failed}
    return [assistant({"type": "tool_use", "id": call, "name": name, "input": given}), user([result])]


def body(folder):
    return user([text(f"Base directory for this skill: {folder}\n\n# Steps")], isMeta=True)


def command(name, arguments):
    tags = f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
    return user(f"{tags}\n<command-args>{arguments}</command-args>")


def lines(records):
    return "".join(json.dumps(item) + "\n" for item in records)


def read(agent, path, cursor=b""):
    return agent.history.read(agent.history.source_at(str(path)), cursor)


def merged(batches):
    kinds = ("prompts", "uses", "activities")
    return Batch(**{kind: [*{item.key: item for b in batches for item in getattr(b, kind)}.values()] for kind in kinds})


LISTING = "- pptx (slides): Decks &lt;3\n- not an entry\n- office:xlsx"
SESSION = [
    user("make a deck", promptId="p1"),
    record("attachment", attachment={"type": "skill_listing", "content": LISTING, "names": ["pptx", "office:xlsx"]}),
    *tool("Skill", failed=True, skill="ppt"),
    *tool("Skill", skill="pptx"),
    body("/skills/pptx"),
    *tool("Bash", command="make deck"),
    assistant({"type": "thinking", "thinking": "hm"}, "last", output=1),
    assistant(text("Deck done."), "last", output=7),
    record("attachment", attachment={"type": "queued_command", "prompt": [text("and tidy the skill")]}),
    *tool("Read", file_path="skills/pptx/SKILL.md"),
    *tool("Edit", file_path="/app/skills/pptx/SKILL.md"),
    record("system", subtype="compact_boundary"),
    command("office:xlsx", "two\nlines"),
    body("/plugins/xlsx"),
]


def test_a_session_is_read_exactly(agent, put):
    batch = read(agent, put(TRANSCRIPT, lines(SESSION)))

    first, queued, typed = batch.prompts
    assert [prompt.text for prompt in batch.prompts] == ["make a deck", "and tidy the skill", "/office:xlsx two\nlines"]
    assert (first.turn, queued.turn) == ("p1", "p1")
    assert [(use.name, use.mode, use.path, use.prompt_key) for use in batch.uses] == [
        ("pptx", "model", "/skills/pptx/SKILL.md", first.key),
        ("pptx", "read", "/app/skills/pptx/SKILL.md", queued.key),
        ("office:xlsx", "user", "/plugins/xlsx/SKILL.md", typed.key),
    ]
    deck, tidy, _ = batch.activities
    assert (deck.tools, deck.errors, deck.input_tokens, deck.output_tokens) == ({"Skill": 2, "Bash": 1}, 1, 400, 22)
    assert (deck.steps, deck.answer, deck.finished) == (["Bash make deck"], "Deck done.", True)
    assert (tidy.edited, tidy.compacted) == (["/app/skills/pptx/SKILL.md"], True)
    assert batch.listings[0].entries == (Listed("pptx", "Decks <3\n- not an entry"), Listed("office:xlsx"))
    assert batch.listings[0].at == first.at
    assert [(session.id, session.cwd) for session in batch.sessions] == [("s1", "/app")]


@settings(derandomize=True, max_examples=80, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts=st.lists(st.integers(0, len(lines(SESSION))), max_size=12))
def test_reading_while_it_is_written_gives_the_same_records(agent, put, cuts):
    batches = [Batch()]
    for cut in [*sorted(cuts), None]:
        path = put(TRANSCRIPT, lines(SESSION)[:cut])
        batches.append(read(agent, path, batches[-1].cursor))

    assert merged(batches) == merged([read(agent, path)])
    assert sum(len(batch.prompts) + batch.damaged for batch in batches) == 3


@pytest.mark.parametrize(
    "machine",
    [
        user("<bash-stdout>hello</bash-stdout>", turnOrigin="human"),
        user("<local-command-stdout>Compacted</local-command-stdout>"),
        user("<command-name>/compact</command-name>\n<command-message>compact</command-message>"),
        command("init", ""),
        user("<task-notification>done</task-notification>"),
        user("anything", turnOrigin="task_notification"),
        user("anything", origin={"kind": "channel"}),
        user("A summary", isCompactSummary=True),
        user("A command's text", isMeta=True),
        user([text("[Request interrupted by user]")]),
        user('<command-message>The "pdf" skill is running</command-message>\n<command-name>pdf</command-name>'),
        body("/skills/pptx"),
        record("attachment", attachment={"type": "queued_command", "prompt": "x", "commandMode": "task-notification"}),
    ],
)
def test_machine_text_is_never_a_prompt(agent, put, machine):
    batch = read(agent, put(TRANSCRIPT, lines([machine])))
    assert (batch.prompts, batch.uses, batch.damaged) == ([], [], 0)


def test_an_editors_context_and_images_are_not_part_of_the_prompt(agent, put):
    content = [text("<ide_opened_file>a.py</ide_opened_file>"), {"type": "image", "source": {}}, text("fix <b>")]
    assert read(agent, put(TRANSCRIPT, lines([user(content)]))).prompts[0].text == "fix <b>"


def test_odd_lines_cost_no_prompt(agent, put):
    odd = lines([user("cut \ud83d"), {"type": "new", "message": 1}, *tool("mcp", command=["a"], file_path=1)])
    content = odd + '{"type": "user", "mess\n' + json.dumps(user("a\u2028b"), ensure_ascii=False) + "\n"

    batch = read(agent, put(TRANSCRIPT, content))

    assert ([prompt.text for prompt in batch.prompts], batch.damaged) == (["cut \ufffd", "a\u2028b"], 1)


def test_a_format_that_is_not_understood_is_reported(agent, put):
    with pytest.raises(SelftuneError, match="format"):
        read(agent, put(TRANSCRIPT, lines([{"type": "user", "said": "hello"}] * 2)))


def test_a_subagents_use_belongs_to_its_parents_turn(agent, put):
    records = [user("Draft notes", promptId="p1"), *tool("Skill", skill="notes")]
    path = put(".claude/projects/-app/s1/subagents/agent-a.jsonl", lines(r | {"isSidechain": True} for r in records))

    batch = read(agent, path)

    assert ([session.started_here for session in batch.sessions], batch.prompts) == ([False], [])
    assert [(use.session, use.turn, use.name) for use in batch.uses] == [("s1", "p1", "notes")]


def test_older_versions_echo_the_models_call_as_a_command(agent, put):
    skill = [*tool("Skill", command="pdf"), command("pdf", ""), user("Base Path: /skills/pdf/\n\n# PDF")]
    slash = [*tool("SlashCommand", command="/ship now"), command("ship", "now"), assistant(text("Done."))]

    batch = read(agent, put(TRANSCRIPT, lines([user("go"), *skill, *slash, command("ship", "again")])))

    assert [prompt.text for prompt in batch.prompts] == ["go", "/ship again"]
    assert [(use.name, use.mode) for use in batch.uses] == [("pdf", "model"), ("ship", "model"), ("ship", "user")]
    assert batch.uses[0].path == "/skills/pdf/SKILL.md"


@pytest.mark.agent
def test_the_program_forks_a_session_and_runs_a_forked_skill(agent, put, home, model_server):
    put(".claude/skills/aside/SKILL.md", "---\ndescription: x\ncontext: fork\n---\nWork")
    model_server.script("", Say("Fine."))
    claude_code.run(home, model_server.url, "first", home)
    environment = claude_code.environment(home, model_server.url)
    claude_code.execute(["claude", "-p", "-c", "--fork-session"], environment, home, "/aside now")

    batches = [agent.history.read(source, b"") for source in agent.history.sources()]

    prompts = sorted((prompt.text, prompt.copied, prompt.key) for batch in batches for prompt in batch.prompts)
    assert [prompt[:2] for prompt in prompts] == [("/aside now", False), ("first", False), ("first", True)]
    assert prompts[1][2] == prompts[2][2]
    assert [(use.name, use.mode) for batch in batches for use in batch.uses] == [("aside", "user")]
    assert len({session.id for batch in batches for session in batch.sessions}) == 2
    assert not any(batch.damaged for batch in batches)
