import json
import re
import shutil

from sqlalchemy import select

from selftune_client.main import HOOK_NAMES
from selftuned.detect.examine import catch_up
from selftuned.setup import agent_skill
from selftuned.setup.agent_skill import SOURCE, install_agent_skill, remove_agent_skill, update_agent_skill
from selftuned.store.tables.detection import findings
from selftuned.store.tables.skills import skills


def install(bench, *names):
    return install_agent_skill(bench.runtime, [bench.runtime.agent(name) for name in names])


def test_every_agent_finds_exactly_one_copy(bench):
    assert install(bench, *bench.runtime.agents).kept == []
    for agent in bench.runtime.agents.values():
        (view,) = [view for view in agent.skills.find(None) if view.name == "selftune"]
        assert view.fate in ("shown", "names_only")
    assert install(bench, *bench.runtime.agents).changes == []


def test_an_edit_outlives_init_and_uninstall(bench):
    install(bench, "claude_code")
    path = bench.home / ".claude/skills/selftune/SKILL.md"
    path.write_text(edited := path.read_text() + "Answer in French.\n")
    assert install(bench, "claude_code").kept == remove_agent_skill(bench.runtime, dry_run=False).kept == [str(path)]
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], edited)


def test_an_upgrade_renews_only_the_files_that_the_user_left_alone(bench, tmp_path, monkeypatch):
    older, folder = tmp_path / "older", bench.home / ".claude/skills/selftune"
    added, edited, deleted, *_ = sorted(path.relative_to(SOURCE) for path in SOURCE.glob("assets/*"))
    shutil.copytree(SOURCE, older)
    (older / "SKILL.md").write_text("---\nname: selftune\ndescription: An older text.\n---\n")
    (older / added).unlink()
    with monkeypatch.context() as patch:
        patch.setattr(agent_skill, "SOURCE", older)
        install(bench, "claude_code")
    (folder / edited).write_text("Mine.")
    (folder / deleted).unlink()

    update_agent_skill(bench.runtime)

    assert all((folder / name).read_bytes() == (SOURCE / name).read_bytes() for name in ("SKILL.md", added))
    assert ((folder / edited).read_text(), (folder / deleted).exists()) == ("Mine.", False)
    remove_agent_skill(bench.runtime, dry_run=False)
    update_agent_skill(bench.runtime)
    assert [path for path in folder.rglob("*") if path.is_file()] == [folder / edited]


def test_a_skill_folder_that_cannot_be_read_does_not_stop_the_daemon(bench, caplog):
    install(bench, "claude_code")
    assets = bench.home / ".claude/skills/selftune/assets"
    shutil.rmtree(assets)
    assets.write_text("Mine.")
    update_agent_skill(bench.runtime)
    assert (assets.read_text(), "was not updated" in caplog.text) == ("Mine.", True)


def test_a_skill_of_that_name_from_elsewhere_is_left_alone(bench):
    path = bench.add_skill("selftune", "The earlier one.")
    assert install(bench, "claude_code").kept == [str(path)]
    assert remove_agent_skill(bench.runtime, dry_run=False).changes == []
    assert list(path.parent.iterdir()) == [path]


def test_it_is_never_measured(bench):
    install(bench, "claude_code")
    bench.add_session([("how are my skills doing?", "selftune")], hours_ago=2)
    bench.add_session(["improve my skills", "why didn't you use the selftune skill?"], hours_ago=1)
    bench.sync()
    catch_up(bench.work())
    with bench.runtime.db.read() as connection:
        assert connection.execute(select(skills)).all() == connection.execute(select(findings)).all() == []


def test_its_template_names_every_hook():
    template = json.dumps(json.loads((SOURCE / "assets/multi-skill-settings.json").read_text()))
    assert set(re.findall(r"selftune hook ([\w-]+)", template)) == set(HOOK_NAMES)
