import json

import pytest

from selftuned.agents.cline.adapter import build
from selftuned.agents.host import Host
from tests.programs import cline, execute

FILES = {
    "plain": ("---\nname: plain\ndisable-model-invocation: true\n---\nSteps.", "names_only"),
    "bare": ("Steps.", "names_only"),
    "bom": ("\ufeff---\r\nname: bom\r\n---\r\nSteps.", "names_only"),
    "late": ("\n---\nname: unseen\ndescription: a: b\n---\nSteps.", "names_only"),
    "colon": ("---\ndescription: Make it ready: errors\n---\nSteps.", "broken"),
    "hint": ("---\nargument-hint: [a] [b: c]\n---\nSteps.", "broken"),
    "twice": ("---\ndescription: a\ndescription: b\n---\nSteps.", "broken"),
    "empty": ("---\ndescription: Fine\n---\n", "broken"),
    "paused": ("---\ndisabled: true\n---\nSteps.", "disabled"),
}
PLUGIN = {"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": "kit"}


def put(folder, content=None):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_bytes((content or f"---\nname: {folder.name}\ndescription: Fine\n---\nSteps.").encode())


def shown(home, cwd):
    rules = build(Host({"HOME": str(home)})).skills
    return rules.show(rules.find(None) + rules.find(cwd))


@pytest.fixture
def cwd(home):
    """A session's folder inside a repository, with a skill in each place that counts and in some that do not."""
    for name, (content, _) in FILES.items():
        put(home / ".cline/skills" / name, content)
    for place in (".agents/skills/a", ".agents/skills/deep/x", ".claude/skills/y", ".agents/plugins/p/skills/f"):
        put(home / place)
    for place in (".cline/skills/b", ".clinerules/skills/c", ".claude/skills/d", ".agents/skills/e"):
        put(home / "repository" / place)
    put(home / "repository/sub/.cline/skills/z")
    put(home / ".agents/plugins/p/skills/g", "---\nname: g\ndescription: Fine\nversion: 1\n---\nSteps.")
    (home / ".agents/plugins/p/plugin.json").write_text(json.dumps(PLUGIN))
    assert execute(["git", "init", "repository"], {"HOME": str(home)}, home).code == 0
    return home / "repository/sub"


def test_every_folder_and_header(home, cwd):
    results = shown(home, cwd)
    expected = {name: fate for name, (_, fate) in FILES.items()} | dict.fromkeys([*"abcde", "kit:f"], "names_only")
    assert {result.view.name: result.fate for result in results} == expected | {"kit:g": "broken"}
    assert all(result.note and result.text == ("" if result.fate == "names_only" else None) for result in results)


@pytest.mark.agent
@pytest.mark.slow
def test_the_real_program_lists_the_same(home, cwd, model_server):
    cline.configure(home, model_server.url)
    cline.run(home, model_server.url, "hello there", cwd)
    listed = {result.view.name: result.text for result in shown(home, cwd) if result.text is not None}
    assert model_server.requests[0].listing == listed


def test_the_users_copy_wins_whatever_its_case(home):
    put(home / ".agents/skills/notes")
    put(home / "project/.cline/skills/Notes")
    assert [result.fate for result in shown(home, home / "project")] == ["names_only", "shadowed"]
    assert len(shown(home, home)) == 1
