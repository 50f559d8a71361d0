from concurrent.futures import ThreadPoolExecutor

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, write_file


def test_a_read_only_file_is_left_alone(tmp_path):
    path = tmp_path / "SKILL.md"
    path.write_bytes(b"theirs")
    path.chmod(0o444)
    with pytest.raises(SelftuneError, match="read-only"):
        write_file(path, b"ours")
    assert [it.read_bytes() for it in tmp_path.iterdir()] == [b"theirs"]


def test_of_several_writers_one_wins_and_the_rest_are_told(tmp_path):
    changes = [FileChange(tmp_path / "notes", None, bytes([number]) * 100_000) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        errors = [future.exception() for future in [pool.submit(change.apply) for change in changes]]
    assert [error.code for error in errors if error] == ["FILE_CHANGED"] * 7
    assert (tmp_path / "notes").read_bytes() == changes[errors.index(None)].after
