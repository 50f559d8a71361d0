import json

import pytest

from selftuned.agents.host import Host
from selftuned.agents.openclaw.adapter import build
from tests.agents.pi.sessions import write_skill
from tests.programs import openclaw


def rules(home, config=None, **env):
    if config:
        (home / ".openclaw/openclaw.json").write_text(config)
    return build(Host({"HOME": str(home), "PATH": "/usr/bin:/bin", **env})).skills


def needs(**requires):
    return f"metadata: {json.dumps({'openclaw': {'requires': requires}})}\n"


def every_kind_of_skill(home):
    """Returns each one's fate by its description, and the settings that go with them."""
    managed, workspace = home / ".openclaw/skills", home / ".openclaw/workspace"
    write_skill(workspace / "skills/twice", "workspace")
    write_skill(home / ".agents/skills/twice", "personal")
    write_skill(managed / "group/folder", "nested", name="named")
    write_skill(managed / "colon", "has: colon")
    write_skill(managed / "hint", "bad hint", "argument-hint: [a] [b: c]\n")
    write_skill(managed / "manual", "manual", "disable-model-invocation: true\n")
    write_skill(managed / "off", "off")
    write_skill(managed / "met", "met", needs(bins=["sh"], anyBins=["no-such-program", "sh"], env=["GIVEN"]))
    write_skill(managed / "unmet", "unmet", needs(bins=["no-such-program"]))
    write_skill(home / "extra/configured", "configured")
    (managed / "linked").symlink_to(write_skill(home / "elsewhere/linked", "linked").parent)
    (workspace / "skills/escaped").symlink_to(write_skill(home / "elsewhere/escaped", "escaped").parent)
    fates = dict.fromkeys(["workspace", "nested", "has: colon", "met", "configured", "linked"], "shown")
    fates |= {"personal": "shadowed", "bad hint": "broken", "escaped": "broken", "manual": "manual_only"}
    entries = {"off": {"enabled": False}, "met": {"env": {"GIVEN": "1"}}}
    return fates | {"off": "disabled", "unmet": "conditional"}, {"entries": entries, "load": {"extraDirs": ["~/extra"]}}


def test_each_skill_gets_its_fate_and_a_reason(home):
    fates, settings = every_kind_of_skill(home)
    skills = rules(home, f"{{skills: {json.dumps(settings)}, /* JSON5 */}}")
    results = skills.show(skills.find(None) + skills.find(home / ".openclaw/workspace"))
    assert sorted((result.view.description, result.fate) for result in results) == sorted(fates.items())
    assert all(bool(result.note) == (result.fate != "shown") == (result.text is None) for result in results)


@pytest.mark.agent
@pytest.mark.slow
def test_openclaw_lists_the_same_skills_and_cuts_them_alike(home, model_server):
    for index in range(60):
        write_skill(home / openclaw.SKILLS / f"many-{index}", "Sorts the user's <files> & more. " * 10)
    openclaw.configure(home, model_server.url, skills=every_kind_of_skill(home)[1])
    openclaw.run(home, model_server.url, "hello", home)
    skills = rules(home, **openclaw.environment(home, model_server.url))
    results = skills.show(skills.find(None))
    assert model_server.requests[0].listing == {result.view.name: result.text for result in results if result.text}
    assert any(result.fate == "cut" for result in results)


@pytest.mark.parametrize(
    ("limits", "fates"),
    [
        ("maxSkillsInPrompt: 2", ["shown", "shown", "left_out"]),
        ("maxSkillsPromptChars: 1100", ["cut", "cut", "shown"]),
        ("maxSkillsPromptChars: 800", ["dropped"] * 3),
        ("maxSkillsPromptChars: 600", ["dropped", "left_out", "left_out"]),
    ],
)
def test_a_full_listing_loses_words_then_descriptions_then_names(home, limits, fates):
    for name, description in (("a", "long " * 80), ("b", "long " * 80), ("c", "short")):
        write_skill(home / ".openclaw/skills" / name, description)
    skills = rules(home, f"{{skills: {{limits: {{{limits}}}}}}}")
    assert [result.fate for result in skills.show(skills.find(None))] == fates


def test_each_of_several_agents_has_its_own_workspace_and_list(home):
    write_skill(home / ".openclaw/skills/shared")
    for name in ("listed", "unlisted"):
        write_skill(home / ".openclaw/workspace-docs/skills" / name)
    skills = rules(home, "{agents: {entries: {main: {}, docs: {skills: ['listed']}}}}")
    assert [(view.name, view.fate) for view in skills.find(None)] == [("shared", "shown")]
    own = skills.find(home / ".openclaw/workspace-docs")
    assert [(view.name, view.fate) for view in own] == [("listed", "shown"), ("unlisted", "disabled")]


def test_a_moved_state_folder_leaves_out_the_personal_skills(home):
    write_skill(home / ".agents/skills/personal")
    write_skill(home / "state/skills/managed")
    assert [view.name for view in rules(home, OPENCLAW_STATE_DIR="~/state").find(None)] == ["managed"]
