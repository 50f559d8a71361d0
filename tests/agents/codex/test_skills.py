import json
from collections import Counter

import pytest

from selftuned.agents.codex.rollout import listing_in
from tests.programs import codex, execute

USER = ".agents/skills"
HEADERS = {
    "colon": "description: Make it ready: errors",
    "bracket": "description: '[x] y'\nargument-hint: [a] [b: c]",
    "leading-bracket": "description: [x] y",
    "tick": "description: `x` y",
    "star": "description: *x y",
    "block": "description: |\n  one\n  two  three",
    "comment": "description: fixes #12 fast",
    "number": "description: 12",
    "list": "description: [a, b]",
    "quotes": 'description: "open',
    "other-quotes": 'description: x\nnote: "open',
    "twice": "description: a\ndescription: b",
    "other-twice": "description: a\nnote: 1\nnote: 2",
    "none": "name: none",
    "renamed": "name: Another  name\ndescription: x",
    "long-name": f"name: {'n' * 65}\ndescription: x",
    "long": "description: " + "word " * 300,
    "manual-elsewhere": "description: x\ndisable-model-invocation: true",
}


def shown(agent, cwd=None):
    return agent.skills.show(agent.skills.find(None) + (agent.skills.find(cwd) if cwd else []))


def fates(agent):
    return {found.view.name: found.fate for found in shown(agent)}


def really_listed(home, cwd):
    items = json.loads(execute(["codex", "debug", "prompt-input"], codex.environment(home, ""), cwd).stdout)
    texts = [part.get("text", "") for item in items for part in item.get("content", [])]
    return sorted((entry.name, entry.description or "") for text in texts for entry in listing_in(text) or ())


def predicted(agent, cwd):
    return sorted((found.view.name, found.text) for found in shown(agent, cwd) if found.text is not None)


def test_descriptions_are_hidden_unless_the_user_or_an_older_version_shows_them(agent, home, add_skill):
    add_skill(f"{USER}/pptx")
    assert fates(agent) == {"pptx": "names_only"}
    assert "codex features disable omit_skill_descriptions" in shown(agent)[0].note
    (day := home / ".codex/sessions/2026/05/01").mkdir(parents=True)
    for listed, fate in [("", "names_only"), ("Does things. ", "shown")]:
        (day / "rollout-a.jsonl").write_text(json.dumps(f"\n- a: (file: b)\n- pptx: {listed}(file: /pptx/SKILL.md)"))
        assert fates(agent) == {"pptx": fate}
    (home / ".codex/config.toml").write_text("features.omit_skill_descriptions = true")
    assert fates(agent) == {"pptx": "names_only"}


def test_each_way_to_be_hidden_has_its_fate_and_a_note(agent, home, add_skill):
    (add_skill(f"{USER}/manual").parent / "agents").mkdir()
    (home / USER / "manual/agents/openai.yaml").write_text("policy:\n  allow_implicit_invocation: false\n")
    (home / USER / "linked").mkdir()
    (home / USER / "linked/SKILL.md").symlink_to(add_skill("elsewhere"))
    (home / USER / "loop").symlink_to(home / USER)
    (home / ".codex/config.toml").write_text(f'[[skills.config]]\npath = "{add_skill(f"{USER}/off")}"\nenabled = false')
    assert fates(agent) == {"manual": "manual_only", "linked": "broken", "off": "disabled"}
    assert all(found.note and found.text is None for found in shown(agent))


@pytest.mark.parametrize("config", ["not toml [", "skills = 3\nplugins = []", "[skills]\nconfig = [1]"])
def test_a_damaged_config_hides_nothing(agent, home, add_skill, config):
    add_skill(f"{USER}/pptx")
    (home / ".codex/config.toml").write_text(config)
    assert fates(agent) == {"pptx": "names_only"}


@pytest.mark.agent
def test_the_prediction_is_what_the_real_program_lists(real, home, add_skill):
    for name, header in HEADERS.items():
        add_skill(f"{USER}/{name}", header)
    for folder in ("1/2/3/4/5/six", "1/2/3/4/5/6/seven", ".hidden/x", "colon/inner", "off", "same"):
        add_skill(f"{USER}/{folder}")
    for folder in (".codex/skills/old", ".claude/skills/no", "repo/.codex/skills/same", f"repo/app/{USER}/near"):
        add_skill(folder)
    (home / USER / "alias").symlink_to(add_skill("elsewhere/real").parent)
    (home / "repo/.git").mkdir()
    (home / "repo/.git/HEAD").write_text("ref: refs/heads/main\n")
    for version in ("1.9.0", "1.10.0"):
        plugin = add_skill(f".codex/plugins/cache/acme/office/{version}/skills/xlsx", f"description: v{version}")
        (plugin.parents[2] / ".codex-plugin").mkdir()
        (plugin.parents[2] / ".codex-plugin/plugin.json").write_text('{"name": "office"}')
    config = home / ".codex/config.toml"
    rules = '[plugins."office@acme"]\n[[skills.config]]\nname = "off"\nenabled = false\n'
    config.write_text(config.read_text().replace("plugins = false", "") + rules)

    actual = really_listed(home, home / "repo/app")
    assert Counter(actual) == Counter(predicted(real, home / "repo/app"))


@pytest.mark.agent
@pytest.mark.parametrize("tokens", [200, 1000])
def test_the_budget_is_shared_as_the_real_program_shares_it(real, home, add_skill, tokens):
    for number in range(30):
        add_skill(f"{USER}/skill-{number:02}", "description: " + "w" * (300 if number % 5 else 20))
    config = home / ".codex/config.toml"
    config.write_text(f"skills.max_context_tokens = {tokens}\n{config.read_text()}")

    actual, expected = dict(really_listed(home, home)), dict(predicted(real, home))

    assert actual.keys() == expected.keys()
    assert all(abs(len(actual[name]) - len(expected[name])) <= 4 for name in actual)
    assert set(fates(real).values()) - {"manual_only"} == (
        {"cut", "shown"} if tokens > 200 else {"dropped", "left_out"}
    )
