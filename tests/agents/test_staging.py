import os

import pytest

from selftuned.agents.protocol import StagedSkill
from selftuned.agents.staging import MAX_BYTES, stage_skills
from selftuned.base.errors import SelftuneError


def test_plain_files_are_copied_up_to_a_limit(home, tmp_path):
    skill = StagedSkill("pptx", b"new", home)
    (home / "notes.md").write_text("notes")
    os.mkfifo(home / "pipe")
    stage_skills([skill], tmp_path / "small", whole=True)
    assert sorted(os.listdir(tmp_path / "small/pptx")) == ["SKILL.md", "notes.md"]
    os.truncate(home / "notes.md", MAX_BYTES + 1)
    with pytest.raises(SelftuneError, match="too much to copy"):
        stage_skills([skill], tmp_path / "large", whole=True)
