import os

from selftuned.skills.walk import NESTED, find_skill_files, folders_up_to_repository, load


def add(folder, text="---\ndescription: a\n---\n"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(text)
    return folder / "SKILL.md"


def test_links_are_followed_and_loops_are_not(tmp_path):
    root = tmp_path / "skills"
    top, inner = add(root / "a"), add(root / "a/inner")
    (root / "linked").symlink_to(add(tmp_path / "elsewhere").parent)
    (root / "a/loop").symlink_to(root)
    (root / "itself").symlink_to(root / "itself")

    assert find_skill_files(root) == [top, root / "linked/SKILL.md"]
    assert find_skill_files(root, NESTED) == [top, root / "linked/SKILL.md", inner]
    assert inner not in find_skill_files(root, NESTED, inside_skills=False)
    assert find_skill_files(tmp_path / "absent") == []


def test_parents_end_at_the_repository_or_below_home(tmp_path):
    cwd = tmp_path / "code/app/src"
    cwd.mkdir(parents=True)
    assert folders_up_to_repository(cwd, tmp_path) == [cwd, cwd.parent, tmp_path / "code"]
    (cwd.parent / ".git").touch()
    assert folders_up_to_repository(cwd) == [cwd, cwd.parent]


def test_a_file_is_parsed_again_only_when_it_changes(tmp_path):
    path = add(tmp_path)
    assert load(path) is load(path)
    add(tmp_path, "---\ndescription: longer\n---\n")
    assert load(path).description == "longer"


def test_a_pipe_or_a_missing_file_is_unreadable(tmp_path):
    os.mkfifo(tmp_path / "SKILL.md")
    assert load(tmp_path / "SKILL.md").flaws == load(tmp_path / "absent").flaws == {"unreadable"}
