import json

import pytest

from selftuned.agents.host import Host
from selftuned.agents.pi.adapter import build
from tests.agents.pi.sessions import write_skill
from tests.programs import pi


@pytest.fixture
def rules(home):
    return build(Host({"HOME": str(home)})).skills


@pytest.fixture
def project(home):
    (home / "project/.git").mkdir(parents=True)
    (home / "project/app").mkdir()
    return home / "project/app"


def settle(home, name, **values):
    path = home / ".pi/agent" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values))


def every_kind_of_skill(home, project):
    """Returns each one's fate, by its description."""
    agent = home / ".pi/agent"
    write_skill(project / ".pi/skills/twice", "project")
    write_skill(project.parent / ".agents/skills/above", "above")
    write_skill(agent / "skills/twice", "user")
    write_skill(agent / "skills/group/folder", "nested", name="named")
    write_skill(agent / "skills/group/folder/inner", "inside a skill")
    write_skill(agent / "skills/colon", "has: colon")
    write_skill(agent / "skills/manual", "manual", "disable-model-invocation: true\n")
    write_skill(agent / "skills/off", "off")
    write_skill(home / ".agents/skills/named", "second")
    (agent / "skills/linked").symlink_to(write_skill(home / ".agents/skills/linked", "linked").parent)
    write_skill(home / ".claude/skills/foreign", "foreign")
    write_skill(home / "extra/configured", "configured")
    for name in ("kept", "filtered"):
        write_skill(agent / "npm/node_modules/@a/kit/lib" / name, name)
    manifest = {"name": "@a/kit", "version": "1.0.0", "pi": {"skills": ["./lib"]}}
    (agent / "npm/node_modules/@a/kit/package.json").write_text(json.dumps(manifest))
    write_skill(agent / "git/example.com/a/b/skills/cloned", "cloned")
    packages = [{"source": "npm:@a/kit@1.0.0", "skills": ["!filtered"]}, "git:example.com/a/b@v1"]
    settle(home, "settings.json", skills=["~/extra", "-skills/off"], packages=packages)
    settle(home, "trust.json", **{str(project.parent.resolve()): True})
    shown = dict.fromkeys(["project", "above", "nested", "linked", "configured", "kept", "cloned"], "shown")
    hidden = {"user": "shadowed", "second": "shadowed", "has: colon": "broken", "manual": "manual_only"}
    return shown | hidden | {"off": "disabled", "filtered": "disabled"}


def test_each_skill_gets_its_fate_and_a_reason(home, project, rules):
    fates = every_kind_of_skill(home, project)
    results = rules.show(rules.find(None) + rules.find(project))
    assert sorted((result.view.description, result.fate) for result in results) == sorted(fates.items())
    assert all(bool(result.note) == (result.fate != "shown") == (result.text is None) for result in results)


@pytest.mark.agent
def test_pi_lists_the_same_skills(home, project, rules, model_server):
    pi.configure(home, model_server.url)
    every_kind_of_skill(home, project)
    pi.run(home, model_server.url, "hello", project)
    results = rules.show(rules.find(None) + rules.find(project))
    assert model_server.requests[0].listing == {result.view.name: result.text for result in results if result.text}


def test_an_untrusted_projects_skill_is_not_offered_and_hides_nothing(home, project, rules):
    write_skill(home / ".pi/agent/skills/twice")
    write_skill(project / ".pi/skills/twice")

    def fates():
        return [result.fate for result in rules.show(rules.find(None) + rules.find(project))]

    assert fates() == ["shown", "conditional"]
    settle(home, "settings.json", defaultProjectTrust="always")
    assert fates() == ["shadowed", "shown"]
    settle(home, "trust.json", **{str(home.resolve()): True, str(project.resolve()): False})
    assert fates() == ["shown", "conditional"]


def test_a_description_cut_by_a_comment_is_broken_but_still_listed(home, rules):
    write_skill(home / ".pi/agent/skills/chat", "Posts to #general")
    assert [(result.fate, result.text) for result in rules.show(rules.find(None))] == [("broken", "Posts to")]


def test_the_home_folder_adds_nothing_and_broken_settings_hide_nothing(home, rules):
    write_skill(home / ".agents/skills/mine")
    (home / ".agents/skills/loop").symlink_to(home / ".agents/skills")
    (home / ".pi/agent").mkdir(parents=True)
    (home / ".pi/agent/settings.json").write_text("{")
    assert ([view.name for view in rules.find(None)], rules.find(home), rules.find(home / "gone")) == (["mine"], [], [])
