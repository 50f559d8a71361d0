import json

import pytest

from selftuned.agents.host import Host
from selftuned.agents.opencode.adapter import build
from tests.programs import execute, opencode

HEADERS = {
    "plain": ("---\nname: plain\ndescription: Fine\ndisable-model-invocation: true\n---\n", "shown"),
    "colon": ("---\nname: colon\ndescription: Make it ready: errors\n---\n", "shown"),
    "crlf": ("---\r\nname: crlf\r\ndescription: Fine\r\n---\r\n", "shown"),
    "bom": ("\ufeff---\nname: bom\ndescription: Fine\n---\n", "shown"),
    "other": ("---\nname: other\ndescription: Fine\nnote: a: b\n---\n", "shown"),
    "hash": ("---\nname: hash\ndescription: Post to #general\n---\n", "cut"),
    "hint": ("---\nname: hint\ndescription: Fine\nargument-hint: [a] [b: c]\n---\n", "broken"),
    "symbol": ("---\nname: symbol\ndescription: Fine\nnote: [a] [b]\n---\n", "broken"),
    "at": ("---\nname: at\ndescription: @here\n---\n", "broken"),
    "quotes": ('---\nname: quotes\ndescription: "a" b\n---\n', "broken"),
    "twice": ("---\nname: twice\ndescription: a\ndescription: b\n---\n", "broken"),
    "late": ("\n---\nname: late\ndescription: Fine\n---\n", "broken"),
    "nameless": ("---\ndescription: Fine\n---\n", "broken"),
    "silent": ("---\nname: silent\n---\n", "broken"),
    "bare": ("", "broken"),
}


def put(folder, header=None):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes(f"{header if header is not None else named(folder.name)}Steps.\n".encode())


def named(name):
    return f"---\nname: {name}\ndescription: About {name}\n---\n"


def shown(home, cwd=None, **env):
    rules = build(Host({"HOME": str(home), **env})).skills
    return rules.show(rules.find(None) + (rules.find(cwd) if cwd else []))


@pytest.fixture
def cwd(home):
    """A session's folder inside a repository, with a skill in each place that counts and in some that do not."""
    repository = home / "above/repository"
    for name, (header, _) in HEADERS.items():
        put(home / ".config/opencode/skills" / name, header)
    for place in (".config/opencode/skill/a", ".opencode/skills/b", ".claude/skills/deep/c", ".agents/skills/.dot/d"):
        put(home / place)
    for place in (
        ".opencode/skills/e",
        ".claude/skills/f",
        "sub/.agents/skills/g",
        "sub/extra/h",
        "../.opencode/skills/x",
    ):
        put(repository / place)
    put(home / ".opencode/skills/.dot/y")
    put(home / "mine/folder", named("i"))
    (home / ".opencode/opencode.jsonc").write_text('{ // mine\n"skills": {"paths": ["~/mine", "extra", "//*"],},}')
    assert execute(["git", "init", str(repository)], {"HOME": str(home)}, home).code == 0
    return repository / "sub"


def test_every_folder_and_header(home, cwd):
    results = shown(home, cwd)
    expected = {name: fate for name, (_, fate) in HEADERS.items()} | dict.fromkeys("abcdefghi", "shown")
    assert {result.view.name: result.fate for result in results} == expected
    assert all(bool(result.note) == (result.fate != "shown") for result in results)
    assert {result.view.name for result in results if result.view.project} == set("efgh")


@pytest.mark.agent
def test_the_real_program_lists_the_same(home, cwd, model_server):
    opencode.configure(home, model_server.url)
    opencode.run(home, model_server.url, "hello", cwd)
    listing = model_server.requests[0].listing
    del listing["customize-opencode"]
    assert listing == {result.view.name: result.text for result in shown(home, cwd) if result.text}


def test_switches_hide_other_agents_folders(home, cwd):
    def names(**env):
        return {result.view.name for result in shown(home, cwd, **env)}

    assert names() - names(OPENCODE_DISABLE_CLAUDE_CODE="1") == set("cf")
    assert names() - names(OPENCODE_DISABLE_EXTERNAL_SKILLS="true") == set("cdfg")


def test_a_second_file_with_the_name_is_shadowed_but_a_link_is_not(home):
    put(home / ".agents/skills/a")
    (home / ".claude").mkdir()
    (home / ".claude/skills").symlink_to(home / ".agents/skills")
    assert [result.fate for result in shown(home)] == ["shown", "shown"]
    put(home / ".opencode/skills/a")
    assert [result.fate for result in shown(home)] == ["shadowed", "shadowed", "shown"]


@pytest.mark.parametrize(
    ("settings", "fates"),
    [
        ({"permission": {"skill": {"a*": "deny", "ab": "ask"}}}, ["disabled", "shown"]),
        ({"permission": {"*": "deny", "skill": "allow"}}, ["shown", "shown"]),
        ({"tools": {"skill": False}}, ["disabled", "disabled"]),
        ({"permission": 3, "skills": {"paths": 4}}, ["shown", "shown"]),
    ],
)
def test_permissions(home, settings, fates):
    put(home / ".agents/skills/aa")
    put(home / ".agents/skills/ab")
    assert [result.fate for result in shown(home, OPENCODE_CONFIG_CONTENT=json.dumps(settings))] == fates
