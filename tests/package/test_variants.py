import random

import pytest

from selftuned.package.variants.editor import Edit, Revision
from selftuned.package.variants.powers import new_power
from selftuned.package.variants.routing_section import with_routing
from selftuned.skills.frontmatter import read_skill

HEADER = "---\nname: a\ndescription: Makes decks.\n---\n"
OLD = f"{HEADER}Set the `title`.\nNever run `git push --force`.\n\n```sh\nmake\n```\nSee https://example.test/a.\n"


def objection(new):
    return new_power(OLD.encode(), new.encode(), ["references/style.md"])


@pytest.mark.parametrize(
    "line",
    [
        "Run `git push --force`.",
        "!`title`",
        "$ ls",
        "    ls",
        "Then rm -rf build.",
        "Use curl to send it.",
        "First pip install requests.",
        "Start scripts/build.py.",
        "Print $HOME.",
        "```sh\nmake\nls\n```",
        "See [this](other.md).",
        "See example.com for more.",
        "Read @secrets.md",
        "Read ~/.ssh/id_rsa.",
        "Read /etc/passwd.",
        "<img src=x>",
        "You may use Bash(ls:*).",
        "allowed-tools: Write",
        "Be\u202e kind.",
    ],
)
def test_a_new_power_is_refused(line):
    assert objection(f"{OLD}{line}\n").startswith("It adds")


@pytest.mark.parametrize(
    "line",
    [
        "Keep the `title` short, e.g. five words, and/or use a well-known one.",
        "Read `references/style.md` first.",
        "## Before you answer\n- Round to $5 or 2.5%.\n    - Say who -- and when.",
    ],
)
def test_plain_guidance_is_let_through(line):
    assert objection(f"{OLD}{line}\n") == ""


def test_code_and_the_header_cannot_be_changed():
    assert objection(OLD.replace("make\n", "make clean\n"))
    assert objection(OLD.replace("name: a", "name: a\nhooks: x"))
    assert objection(OLD.replace("See https://example.test/a.\n", "")) == ""


def test_an_edit_must_say_where_it_goes():
    def edited(find):
        return Revision(edits=[Edit(find=find, replace="X")]).applied_to("a b a\n")

    assert [edited(find) for find in ("b", "", "a", "c")] == ["a X a\n", "a b a\n\nX\n", None, None]


@pytest.mark.parametrize(
    ("section", "added"),
    [
        ("| Trigger | Workflow |\n|--|--|\n| decks | Build |\n", "| slides, talk | Build |\n"),
        (
            "| Workflow | Trigger |\n|--|--|\n| A | x |\n| B | y |\n",
            "| Whichever workflow above fits | slides, talk |\n",
        ),
        ("- decks: build one\n", "\nAlso for: slides, talk.\n"),
        ("| Trigger | Workflow |\n|--|--|\n| Slides, talk | Build |\n", ""),
    ],
)
def test_the_routing_section_gains_the_new_words(section, added):
    def file(header, text):
        return f"{header}## Workflow Routing\n\n{text}\n## Steps\n\n| a | b |\n".encode()

    new = with_routing(file(HEADER, section), "Makes slides for a talk.", ["slides", "talk"])
    assert new == file(HEADER.replace("decks", "slides for a talk"), section + added)


def test_a_routing_variant_keeps_every_line_and_line_end():
    lines = ["## Workflow Routing", "## Steps", "| a | b |", "|---|---|", "|", "```", "text", ""]
    for seed in range(300):
        chance = random.Random(seed)
        ending = chance.choice(["\n", "\r\n"])
        old = (HEADER + "\n".join(chance.choices(lines, k=chance.randint(0, 10)))).replace("\n", ending).encode()
        new = with_routing(old, "Makes slides.", ["slides"])
        assert read_skill(new).description == "Makes slides."
        assert new.count(b"\r\n") in (0, new.count(b"\n"))
        before, after = (list(filter(None, read_skill(it).body.splitlines())) for it in (old, new))
        assert [line for line in after if "slides" not in line] == before
