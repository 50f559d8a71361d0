from hypothesis import given, settings
from hypothesis import strategies as st

from selftuned.release.merging import merge

LINES = 12
edits = st.dictionaries(st.integers(0, LINES - 1), st.sampled_from(["replace", "delete", "extend"]), max_size=4)


def skill(description, newline, *edit_sets):
    lines = ["---", "name: pptx", f"description: {description}", "---"]
    for number in range(LINES):
        line, edit = f"Step {number}.", next((it[number] for it in edit_sets if number in it), "keep")
        choices = {"keep": [line], "replace": [f"New {number}."], "delete": [], "extend": [line, f"More {number}."]}
        lines += [*choices[edit], f"Note {number}."]
    return "".join(line + newline for line in lines).encode()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(edits, edits, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["\n", "\r\n"]))
def test_undoing_our_edits_leaves_exactly_theirs(ours, theirs, newline, their_newline):
    theirs = {number: edit for number, edit in theirs.items() if number not in ours}
    old, new = skill("'Makes decks'", newline), skill("Builds decks", newline, ours)
    current = skill("Builds decks", their_newline, ours, theirs)
    assert merge(new, old, current, True) == (skill("'Makes decks'", their_newline, theirs), False)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(*[st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n", b"\n"]), max_size=8)] * 3, st.integers(0, 8))
def test_a_line_that_the_user_wrote_is_never_lost(old, new, current, place):
    current.insert(place, b"mine\n")
    merged, _ = merge(b"".join(old), b"".join(new), b"".join(current), False)
    assert merged.splitlines().count(b"mine") == 1


def test_a_description_that_was_only_reformatted_is_still_ours():
    old, new = skill("Makes decks", "\n"), skill("Builds slide decks", "\n")
    assert merge(new, old, skill(">-\n  Builds slide\n  decks", "\n"), True) == (old, False)


def test_a_file_that_we_added_stays_once_the_user_has_edited_it():
    assert merge(b"ours\n", None, b"ours\nmine\n", False) == (b"ours\nmine\n", True)
