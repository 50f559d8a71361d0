"""Files as people type or paste them give the same result as clean ones, or a message that names the cause."""

import json

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.evaluate.set_files import read_cases
from selftuned.skills.frontmatter import read_skill

ENTRY = {"query": "make slides", "should_trigger": True}


def cases(tmp_path, content):
    (tmp_path / "set.json").write_text(content if isinstance(content, str) else json.dumps(content))
    return read_cases(tmp_path / "set.json", "pptx")


@pytest.mark.parametrize(("kind", "split"), [("Contextual", "Held out"), (" contextual. ", "held-out")])
def test_an_eval_sets_keywords_in_any_spelling(tmp_path, kind, split):
    (case,) = cases(tmp_path, [ENTRY | {"invocation_type": kind, "split": split}])
    assert (case.type, case.held_out) == ("contextual", True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([ENTRY | {"split": "test"}], "entry 1 has no usable `split`, which is 'train' or 'held_out'"),
        ([{"query": "caf\xe9", "should_trigger": True}, {"query": "cafe\u0301", "should_trigger": False}], "opposite"),
        (f"[\n{json.dumps(ENTRY)},\n]", "line 2 is not valid JSON: a trailing comma"),
        ("// mine\n[]", "a comment"),
        ("```json\n[]\n```", "a Markdown fence"),
        ("", "empty"),
    ],
)
def test_an_eval_set_that_cannot_be_used_says_why(tmp_path, content, cause):
    with pytest.raises(SelftuneError, match=cause):
        cases(tmp_path, content)


@pytest.mark.parametrize("header", ["name: pptx\ndescription:\xa0Decks", "name:\xa0pptx\ndescription: Decks"])
def test_a_no_break_space_in_a_skills_header_is_named(header):
    assert "no-break space" in read_skill(f"---\n{header}\n---\n".encode()).note()
