import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selftuned.agents.json_settings import JsonSettings
from selftuned.base.errors import SelftuneError

VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"{},:\\é\n', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner, max_size=2),
    max_leaves=4,
)
DOCUMENTS = st.fixed_dictionaries(
    {}, optional={"a": VALUES, "hooks": st.fixed_dictionaries({}, optional={"Stop": st.lists(VALUES, max_size=2)})}
)


@st.composite
def saved(draw):
    separators = draw(st.sampled_from([None, (",", ":"), (" , ", " : ")]))
    text = json.dumps(draw(DOCUMENTS), indent=draw(st.sampled_from([None, 0, 2, 4, "\t"])), separators=separators)
    text = text.replace("[]", draw(st.sampled_from(["[]", "[ ]", "[\n]"]))) + draw(st.sampled_from(["", "\n"]))
    return (draw(st.sampled_from(["", "\ufeff"])) + text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))).encode()


def edit(path, method, *arguments):
    file = JsonSettings(path)
    getattr(file, method)(*arguments)
    file.change().apply()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(saved() | st.sampled_from([b"", b"\n", b"{\n}\n", None]), VALUES)
def test_adding_then_removing_restores_the_bytes(content, item):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "settings.json")
        if content is not None:
            path.write_bytes(content)
        expected = json.loads((content or b"").strip() or "{}")
        items = expected.setdefault("hooks", {}).setdefault("Stop", [])
        items.append(item)

        edit(path, "append", ["hooks", "Stop"], item)
        edit(path, "set", ["plugins", "ours", "on"], True)
        assert json.loads(path.read_bytes()) == expected | {"plugins": {"ours": {"on": True}}}

        edit(path, "remove", ["hooks", "Stop", len(items) - 1])
        edit(path, "remove", ["plugins", "ours", "on"])
        assert (path.read_bytes() if path.exists() else None) == content


def test_new_text_follows_the_files_own_style(tmp_path):
    path = tmp_path / "settings.json"
    path.write_bytes(b'{\r\n\t"n": 1.50\r\n}')
    edit(path, "set", ["a", "b"], 2)
    assert path.read_bytes() == b'{\r\n\t"n": 1.50,\r\n\t"a": {\r\n\t\t"b": 2\r\n\t}\r\n}'


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'{\n  "a": 1,\n}', "line 2.*trailing comma"),
        (b'{\n  // mine\n  "a": 1\n}', "line 2.*comment"),
        (b'{\n  "a": 1,\n  "hooks": []\n}', 'line 3: "hooks" should be an object'),
        (b'{"hooks": {\n"Stop": {}}}', 'line 2: "Stop" should be a list'),
        (b"[]", "line 1.*should be an object"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_followed_is_refused(tmp_path, content, said):
    path = tmp_path / "settings.json"
    path.write_bytes(content)
    with pytest.raises(SelftuneError, match=said):
        edit(path, "append", ["hooks", "Stop"], 1)
    assert path.read_bytes() == content


def test_a_link_stays_a_link_to_a_file(tmp_path):
    path = tmp_path / "settings.json"
    path.symlink_to(tmp_path / "dotfiles.json")
    edit(path, "set", ["a"], 1)
    edit(path, "remove", ["a"])
    assert path.is_symlink()
    assert json.loads(path.read_text()) == {}
