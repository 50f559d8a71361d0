import pytest

from selftuned.base.errors import SelftuneError
from selftuned.base.settings_file import SettingsFile


@pytest.fixture
def file(tmp_path):
    return SettingsFile(tmp_path / "config.toml")


@pytest.mark.parametrize(
    "text",
    [
        "budget.command_calls = 3",
        "budget = {command_calls = 3}  # mine",
        "budget.command_calls = 3\nloop.paused = true\nbudget.daily_tokens = 9\n",
        '[agents.environment]\nA = "b"\n["budget"]\ncommand_calls = 3\n[agents]\nignored = []',
        "[agents.environment]\r\nA = 'b'\r\n[budget]\r\ncommand_calls = 3 # mine",
    ],
)
def test_any_way_of_writing_a_table_can_be_changed(file, text):
    file.path.write_bytes(text.encode())
    file.change({"budget.daily_calls": 7, "agents.ignored": ["pi"], "detect.nudges": True})
    now = file.current()
    assert (now.budget.daily_calls, now.budget.command_calls, now.agents.ignored) == (7, 3, ["pi"])
    file.change({"budget.daily_calls": None})
    assert file.current().budget.daily_calls == 100


def test_the_remedy_for_each_fault_works_when_there_are_several(file):
    file.path.write_text("autonomy = true\nloop = 3\n[budgets]\na = 1\n[budget]\ndaily_call = 1\ndaily_calls = 5\n")
    with pytest.raises(SelftuneError, match="not a table"):
        file.change({"loop.paused": True})
    for _ in range(4):
        with pytest.raises(SelftuneError) as refusal:
            file.current()
        file.change({refusal.value.suggestion.split()[-1].rstrip("`."): None})
    assert file.current().budget.daily_calls == 5


@pytest.mark.parametrize(("key", "value"), [("agents.ignored", ["claude"]), ("loop.autonomi", None)])
def test_a_mistyped_name_is_refused_with_the_right_one(file, key, value):
    with pytest.raises(SelftuneError, match=r"claude_code|loop\.autonomy"):
        file.change({key: value})


def test_a_file_that_cannot_be_read_is_named(file):
    file.path.mkdir()
    with pytest.raises(SelftuneError, match="Could not read"):
        file.current()
