import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from selftuned.base.errors import SelftuneError
from selftuned.skills.editing import with_body, with_description, with_description_of
from selftuned.skills.frontmatter import read_skill

VALID_FIELDS = [
    "description: Make slides",
    "description: Make slides  ",
    "description: Make\n  slides",
    'description: "Make \\"slides\\""  # kept',
    "description: 'It''s\n  slides'",
    'description: "Make slides.\nExample: a deck"',
    "description: >-\n  Make\n\n  # slides",
    "description: |+\n  Make slides\n",
    "description:\n  - slides",
    "description:\n- slides",
    "description:",
    "description: # kept",
    '"description" : café 🎉',
    "",
]
BROKEN_FIELDS = ["description: Make it ready: errors", 'description: "open', "description: [x] y", "description:x"]
VALID_OTHERS = ["name: pptx", "# kept", "", "metadata:\n  description: inner", "tags: [a, b]", "notes: |\n  text"]
BROKEN_OTHERS = ["argument-hint: [a] [b: c]", "license: 'MIT", "model:opus"]
TEXTS = st.lists(
    st.sampled_from(["---", ": ", " #", '"', "'", "\\", "\n", "\u2028", "\x85", "yes", "Use when", " "])
    | st.text(st.characters(codec="utf-8"), max_size=4),
    min_size=1,
    max_size=8,
).map("".join)


@st.composite
def skill_files(draw, fields, others):
    lines = draw(st.lists(st.sampled_from(others), unique=True, max_size=4))
    lines.insert(draw(st.integers(0, len(lines))), draw(st.sampled_from(fields)))
    text = "\n".join(["---", *lines, "---", "", "# Body", "---", "description: not a header", ""])
    text = draw(st.sampled_from([text, text, text, "# No header\n"]))
    return (draw(st.sampled_from(["", "\ufeff"])) + text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))).encode()


def strictly(content):
    header = re.match(r"\ufeff?---\r?\n(.*?)---", content.decode(), re.DOTALL)
    return (header and yaml.safe_load(header[1])) or {}


@settings(derandomize=True, max_examples=250, deadline=None)
@given(skill_files(VALID_FIELDS, VALID_OTHERS), TEXTS.filter(str.strip))
def test_a_strict_parser_sees_only_the_description_change(content, text):
    assert strictly(with_description(content, text)) == strictly(content) | {"description": text}


@settings(derandomize=True, max_examples=400, deadline=None)
@given(skill_files(VALID_FIELDS[:5] + VALID_FIELDS[6:] + BROKEN_FIELDS, VALID_OTHERS + BROKEN_OTHERS))
def test_an_edit_keeps_other_lines_and_is_undone_exactly(content):
    edited = with_description(content, "Use when: asked")

    assert read_skill(edited).description == "Use when: asked"
    for other in VALID_OTHERS[:2] + BROKEN_OTHERS:
        assert edited.count(other.encode()) == content.count(other.encode())
    assert edited.count(b"\r\n") == (edited.count(b"\n") if b"\r" in content else 0)
    assert with_description_of(edited, content) == content


def test_undoing_keeps_what_the_user_edited_since():
    original = b"---\nname: a\ndescription: >\n  Old\n  words\n---\nBody\n"
    theirs = with_description(original, "New words").replace(b"name: a", b"name: b\nx: 1").replace(b"\n", b"\r\n")

    undone = with_description_of(theirs + b"More", original)

    assert undone == b"---\r\nname: b\r\nx: 1\r\ndescription: >\r\n  Old\r\n  words\r\n---\r\nBody\r\nMore"


def test_undoing_keeps_an_added_header_that_the_user_has_extended():
    theirs = with_description(b"Body\n", "New words").replace(b"---\n", b"---\nname: a\n", 1)
    assert with_description_of(theirs, b"Body\n") == b"---\nname: a\n---\nBody\n"


@pytest.mark.parametrize(
    ("content", "text", "cause"),
    [
        (b"---\ndescription: a\n---\n", " ", "empty"),
        (b"---\ndescription: a\n---\n", "half \ud83d", "read back"),
        ("---\ndescription: a\n---\n".encode("utf-16"), "b", "not UTF-8"),
        (b"---\ndescription: a\nBody", "b", "start and end"),
        (b"---\ndescription: &d a\nsummary: *d\n---\n", "b", "other parts"),
        (b"---\n{name: a, description: b}\n---\n", "c", "other parts"),
    ],
)
def test_an_unsafe_edit_is_refused(content, text, cause):
    with pytest.raises(SelftuneError, match=cause):
        with_description(content, text)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"\xef\xbb\xbf---\r\nx: [a] b\r\n---\r\nOld\r\n", b"\xef\xbb\xbf---\r\nx: [a] b\r\n---\r\nNew\r\n"),
        (b"---\nname: a\n---", b"---\nname: a\n---\nNew\n"),
        (b"Old", b"New\n"),
    ],
)
def test_a_new_body_leaves_the_header_alone(content, expected):
    assert with_body(content, "New\n") == expected


def test_a_body_cannot_bring_a_header_of_its_own():
    with pytest.raises(SelftuneError):
        with_body(b"Old", "---\nallowed-tools: Bash\n---\n")
