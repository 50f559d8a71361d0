import subprocess
import time

import pytest

from tests.programs import claude_code, execute

HEADERS = {
    "plain": ("description: a & <b>", "shown"),
    "colon": ("description: a: b", "shown"),
    "symbol": ("description: [x] y", "shown"),
    "hint": ("description: fine\nargument-hint: [a] [b: c]", "shown"),
    "twice": ("description: a\ndescription: b", "shown"),
    "block": ("description: |\n  a\n\n  - b  c", "shown"),
    "number": ("description: 12", "shown"),
    "renamed": ("name: other\ndescription: x\nwhen_to_use: when y", "shown"),
    "long": ("description: " + "x" * 1600, "cut"),
    "comment": ("description: issue #1", "broken"),
    "dashes": ("description: a --- b", "broken"),
    "quotes": ('description: "open', "broken"),
    "list": ("description: [a, b]", "broken"),
    "wrapped": ("description: a: b\n  more", "broken"),
    "licence": ("license: 'MIT\ndescription: fine", "broken"),
    "manual": ("description: x\ndisable-model-invocation: yes", "manual_only"),
    "paths": ('description: x\npaths: "*.py"', "conditional"),
    "unwanted": ("description: x", "disabled"),
    "bare": ("description: x", "names_only"),
}


def skill(header="description: x"):
    return f"---\n{header}\n---\n# First line\n"


def shown(agent, cwd):
    return agent.skills.show(agent.skills.find(None) + agent.skills.find(cwd))


def assert_as_the_program_lists(agent, home, model_server, cwd):
    predicted = shown(agent, cwd)
    claude_code.run(home, model_server.url, "hello", cwd)
    (recorded,) = [
        listing for source in agent.history.sources() for listing in agent.history.read(source, b"").listings
    ]
    names = {result.view.name for result in predicted}
    listed = {
        entry.name: entry.description or "" for entry in recorded.entries if entry.name in names or ":" in entry.name
    }
    assert {result.view.name: result.text for result in predicted if result.text is not None} == listed


@pytest.fixture
def project(put, home):
    for name, (header, _) in HEADERS.items():
        put(f".claude/skills/{name}/SKILL.md", skill(header))
    put(".claude/settings.json", {"skillOverrides": {"unwanted": "off", "bare": "name-only"}})
    put(".claude/skills/windows/SKILL.md", "\ufeff" + skill("description: a: b").replace("\n", "\r\n"))
    put(".claude/commands/git/push.md", "Push it")
    put(".claude/commands/near.md", skill("description: a command"))
    put("app/.claude/skills/plain/SKILL.md", skill("description: the project's"))
    put("app/.claude/skills/near/SKILL.md", skill("description: far"))
    put("app/src/.claude/skills/near/SKILL.md", skill("description: near"))
    return home / "app/src"


def test_each_hidden_or_misread_skill_has_a_fate_and_a_note(agent, project):
    results = shown(agent, project)

    fates = {result.view.name: result.fate for result in results if result.view.scope == "user"}
    assert fates == {name: fate for name, (_, fate) in HEADERS.items()} | {
        "windows": "shown",
        "git:push": "shown",
        "near": "shadowed",
    }
    assert [result.fate for result in results if result.view.project] == ["shown", "shadowed", "shadowed"]
    assert all(bool(result.note) == (result.fate != "shown") for result in results)


@pytest.mark.agent
def test_headers_and_precedence_match_the_program(agent, project, home, model_server):
    assert_as_the_program_lists(agent, home, model_server, project)


@pytest.mark.agent
def test_plugins_match_the_program(agent, put, home, model_server):
    offers = [{"name": name, "source": f"./{name}"} for name in ("office", "single", "off", "local")]
    offers.append({"name": "picked", "source": "./", "strict": False, "skills": ["./skills/one"]})
    put("market/.claude-plugin/marketplace.json", {"name": "acme", "owner": {"name": "Acme"}, "plugins": offers})
    put("market/office/.claude-plugin/plugin.json", {"name": "office", "skills": "./extra"})
    for folder in (
        "office/skills/xlsx",
        "office/extra/pdf",
        "off/skills/a",
        "local/skills/b",
        "skills/one",
        "skills/two",
    ):
        put(f"market/{folder}/SKILL.md", skill())
    put("market/single/SKILL.md", skill("name: whole\ndescription: x"))
    put("market/office/commands/go.md", skill())
    put("market/office/skills/undescribed/SKILL.md", "Body")
    project = put("app/README", "").parent
    installs = [f"install {name}@acme" for name in ("office", "single", "off", "picked")]
    for command in ["marketplace add ../market", *installs, "disable off@acme", "install local@acme --scope project"]:
        done = execute(["claude", "plugin", *command.split()], claude_code.environment(home, model_server.url), project)
        assert done.code == 0, done.stderr

    assert [view.name for view in agent.skills.find(project)] == ["local:b"]
    assert [view.name for view in agent.skills.find(None) if view.fate == "disabled"] == ["off:a"]
    put("app/.claude/settings.local.json", {"enabledPlugins": {"single@acme": False}})
    assert {result.fate for result in shown(agent, project) if result.view.name == "single:whole"} == {"disabled"}
    assert_as_the_program_lists(agent, home, model_server, project)


@pytest.mark.agent
@pytest.mark.parametrize("start", ["app", "app/src"])
def test_a_projects_settings_hide_and_restore_the_users_skills(agent, put, home, model_server, start):
    for name in ("hidden", "bare", "restored", "usual"):
        put(f".claude/skills/{name}/SKILL.md", skill())
    put(".claude/settings.json", {"skillOverrides": {"restored": "off"}})
    put("app/.claude/settings.json", {"skillOverrides": {"hidden": "off", "restored": "on", "own": "off"}})
    put("app/.claude/skills/own/SKILL.md", skill())
    put("app/.claude/settings.local.json", {"skillOverrides": {"bare": "name-only"}})
    put("app/src/README", "")
    subprocess.run(["git", "init", "-q", home / "app"], check=True)

    assert_as_the_program_lists(agent, home, model_server, home / start)


@pytest.mark.agent
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"model": "claude-sonnet-4-5-20250929"},
        {"model": "claude-opus-4-6[1m]", "skillListingBudgetFraction": 0.005},
        {"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "12000"}, "disableBundledSkills": True},
    ],
)
def test_the_budget_matches_the_program(agent, put, home, model_server, settings):
    for number in range(120):
        put(f".claude/skills/s{number:03}/SKILL.md", skill("description: " + "x" * (40 + number * 97 % 500)))
    days_ago = {"s100": 0, "s105": 10, "s110": 300}
    usage = {
        name: {"usageCount": 3, "lastUsedAt": (time.time() - days * 86400) * 1000} for name, days in days_ago.items()
    }
    put(".claude.json", {"skillUsage": usage})
    put(".claude/settings.json", settings)

    assert {result.fate for result in shown(agent, home)} == {"shown", "dropped"}
    assert_as_the_program_lists(agent, home, model_server, home)


def test_settings_of_the_wrong_shape_are_passed_over(agent, put):
    put(".claude/skills/a/SKILL.md", skill())
    put(".claude/settings.json", {"skillOverrides": [], "env": 1, "skillListingBudgetFraction": "nan"})
    put(".claude/plugins/installed_plugins.json", {"plugins": {"a@b": [1, {}], "c": None}})
    put(".claude.json", "{")

    assert [result.fate for result in agent.skills.show(agent.skills.find(None))] == ["shown"]
