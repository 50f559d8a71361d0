import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selftuned.skills.frontmatter import MAX_FILE_BYTES, read_skill

ALIAS_BOMB = "a0: &a0 [x, x]\n" + "\n".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(40))


@pytest.mark.parametrize(
    ("header", "description", "flaws"),
    [
        ("description: >\r\n  Make\r\n  slides\r", "Make slides", ""),
        ("description: yes", "yes", ""),
        ("description: Make it ready: errors", "Make it ready: errors", "unquoted_colon"),
        ("description: Make it\n  ready: errors", "Make it ready: errors", "unquoted_colon"),
        ("description: [x] y", "[x] y", "unquoted_symbol"),
        ('description: "open', "", "broken_quotes"),
        ("description: issue #1", "issue", "cut_by_comment"),
        ("description: a --- b", "a --- b", "dashes"),
        ("description: a\ndescription: b", "b", "duplicate_key"),
        ("description: [a, b]", "", "description_not_text"),
        ("name: a", "", "no_description"),
        ("description: a\nargument-hint: [a] [b: c]", "a", "other_key_unquoted"),
        ("license: 'MIT\ndescription: a", "a", "other_key_invalid"),
        pytest.param("a:\n" + "- " * 30_000, "", "too_large", id="nesting"),
        pytest.param(ALIAS_BOMB, "", "too_large", id="aliases"),
        pytest.param("a: " + "x" * 70_000, "", "too_large", id="length"),
    ],
)
def test_a_header_is_read_as_meant_and_its_flaw_is_named(header, description, flaws):
    skill = read_skill(f"---\n{header}\n---\nBody".encode())

    assert (skill.description, skill.flaws, skill.body) == (description, set(flaws.split()), "Body")
    assert bool(skill.note()) == bool(flaws)


@pytest.mark.parametrize(
    ("content", "flaw"),
    [
        (b"\xef\xbb\xbf---\ndescription: a\n---\n", "bom"),
        (b"\n---\ndescription: a\n---\n", "late_header"),
        (b"---\ndescription: caf\xe9\n---\n", "not_utf8"),
        (b"# Title", "no_header"),
        pytest.param(b" " * (MAX_FILE_BYTES + 1), "too_large", id="size"),
    ],
)
def test_flaws_of_the_whole_file(content, flaw):
    assert flaw in read_skill(content).flaws


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([b"description", b": ", b"\n", b"---", b"&a ", b"*a", b"? "]) | st.binary(max_size=2)))
def test_any_bytes_give_a_description_or_a_reason(pieces):
    skill = read_skill(b"---\n" + b"".join(pieces) + b"\n---\n")

    assert skill.description or skill.note()
    assert json.loads(json.dumps(skill.fields)) == skill.fields
