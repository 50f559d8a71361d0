import pytest

from selftuned.agents import failures
from selftuned.base.errors import SelftuneError
from selftuned.package.drafts import CreateRequest, create_draft
from selftuned.package.publish import PublishRequest, publish
from selftuned.package.verify import VerifyRequest, verify
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.skills.frontmatter import read_skill
from tests.package.scene import BODY, CLEAR, RULE, VAGUE, Scene, write_draft, write_evidence


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refusal(use_case, *arguments, **options):
    with pytest.raises(SelftuneError) as raised:
        use_case(*arguments, **options)
    return raised.value.code


def test_a_draft_takes_any_description_and_overwrites_nothing(bench):
    def create(name="Null", **options):
        return create_draft(
            bench.runtime, CreateRequest(name=name, description=text, cwd=str(bench.project), **options)
        )

    text = 'Says: "hi" # --- \n twice'
    assert not create().is_live
    path = bench.project / "null/SKILL.md"
    file = read_skill(path.read_bytes())
    assert (file.name, file.description, file.flaws) == ("null", text, frozenset())
    path.write_text("mine")
    assert (refusal(create), refusal(create, "../up")) == ("FILE_EXISTS", "INVALID_FLAG")
    create(force=True)
    assert refusal(create, force=True) == "FILE_EXISTS"
    assert path.with_name("SKILL.md.bak").read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("Just text.", "no header"),
        ("---\nname: My Skill\ndescription: Does it.\n---\nGo.", "`name`"),
        ("---\nname: a\ndescription: Does it.\n---\n# a\n", "empty"),
        ("---\nname: a\ndescription: Does it.\n---\nSee [it](docs/gone.md#top) and [this](SKILL.md).", "docs/gone.md."),
    ],
)
def test_an_unready_package_is_not_measured(bench, text, problem):
    path = bench.add_skill("a", text=text, root="drafts")
    report = verify(bench.work(), VerifyRequest(skill_path=str(path)))
    assert (report.verdict, report.verified, report.package_evaluation) == ("not_ready", False, None)
    assert problem in report.problems[0]


def test_verify_names_each_fault_and_passes_once_they_are_mended(bench):
    scene = Scene(bench)
    report = verify(bench.work(), VerifyRequest(**scene.choice))
    assert (report.verdict, report.unit_tests.passed) == ("failed", 0)
    assert [problem[:11] for problem in report.problems] == ["It fires on", "It fails 20"]
    assert not publish(bench.work(), PublishRequest(**scene.choice)).published
    assert not (bench.home / ".claude/skills").exists()
    write_draft(bench, f"{CLEAR} {VAGUE}", BODY + RULE)
    report = verify(bench.work(), VerifyRequest(**scene.choice))
    assert (report.problems, report.verdict, report.package_evaluation.lift_verdict) == ([], "passed", "helps")


def test_a_timeout_is_neither_a_pass_nor_a_failure(bench):
    scene = Scene(bench, description=CLEAR, body=BODY + RULE)
    perform = scene.agent.perform

    def flaky(prompt, skills, call):
        if prompt.startswith("jot down"):
            raise failures.timed_out("The agent", 1)
        return perform(prompt, skills, call)

    scene.agent.perform = flaky
    report = verify(bench.work(), VerifyRequest(**scene.choice, validation_mode="judge"))
    assert (report.verdict, report.verified) == ("not_measured", False)


def test_each_publish_rolls_back_as_one(bench):
    scene, live = Scene(bench, description=CLEAR), bench.home / ".claude/skills/minutes"
    draft = scene.path.parent

    def run(**options):
        return publish(bench.work(), PublishRequest(**scene.choice, readiness_only=True, **options))

    (draft / ".env").write_text("private")
    (draft / "go.sh").touch(0o755)
    (draft / "outside").symlink_to(scene.eval_set)
    assert run(dry_run=True).files == ["SKILL.md", "go.sh", "references/style.md"]
    assert not live.exists()
    report = run()
    first = files(live)
    assert (sorted(first), report.watch.proposal_id) == (report.files, report.proposal_id)
    assert (live / "go.sh").stat().st_mode & 0o777 == 0o755
    assert not run().published

    (draft / "go.sh").unlink()
    (draft / "references/style.md").write_text("New.")
    (live / "mine.md").write_text("Mine.")
    assert run().files == ["go.sh", "references/style.md"]
    assert sorted(files(live)) == ["SKILL.md", "mine.md", "references/style.md"]
    rollback(bench.work(), RollbackRequest(skill="minutes"))
    assert files(live) == first | {"mine.md": b"Mine."}
    rollback(bench.work(), RollbackRequest(skill="minutes"))
    assert files(live) == {"mine.md": b"Mine."}


def test_publish_replaces_the_users_own_skill_only_by_force(bench):
    scene = Scene(bench, description=CLEAR)
    theirs = bench.add_skill("minutes", "Mine.", "Keep me.")
    before = theirs.read_bytes()
    assert refusal(publish, bench.work(), PublishRequest(**scene.choice)) == "FILE_EXISTS"
    assert refusal(publish, bench.work(), PublishRequest(skill_path=str(theirs))) == "ALREADY_LIVE"
    assert scene.agent.calls == 0
    assert publish(bench.work(), PublishRequest(**scene.choice, readiness_only=True, force=True)).published
    rollback(bench.work(), RollbackRequest(skill_path=str(theirs)))
    assert files(theirs.parent) == {"SKILL.md": before}


def test_a_terminal_session_from_an_empty_folder_to_a_published_skill(box, model_server):
    model_server.messy = True
    (box.home / ".claude").mkdir()
    box.text("config", "set", "models.url", f"{model_server.url}/v1")
    box.text("config", "set", "models.backend", "openai")
    assert "selftune verify" in box.text("create", "init", "--name", "minutes", "--description", "Handles paperwork.")
    choice = ["--skill-path", "minutes", "--eval-set", write_evidence(box)]
    unready = box.run("verify", *choice)
    assert (unready.returncode, "TODO(selftune)" in unready.stdout) == (1, True)

    write_draft(box, root="project")
    assert box.run("verify", *choice).returncode == 1
    assert "by running the agent" in box.error("evolve", "body", *choice)["message"]
    assert box.error("search-run", *choice, "--surface", "prose")["code"] == "INVALID_FLAG"
    found = box.json("search-run", *choice, "--skill", "notes", "--surface", "routing", "--max-candidates", "2")
    assert (found["skill_name"], found["candidates_evaluated"], found["improved"]) == ("notes", 2, True)
    assert "Applied to the draft." in box.text("improve", *choice)
    assert "Published 2 files" in box.text("publish", *choice)
    assert box.json("rollback", "--skill", "minutes")["rolledBack"]


def test_skills_tells_a_draft_from_its_installed_copy(box):
    box.add_skill("minutes", "Writes minutes.")
    box.json("create", "init", "--name", "minutes", "--description", "Writes minutes.")
    assert {".claude" in it["path"]: it["is_draft"] for it in box.json("skills")["skills"]} == {
        True: False,
        False: True,
    }
    assert sorted(line.split()[1] for line in box.text("skills").splitlines() if line.startswith("minutes")) == [
        "draft",
        "unknown",
    ]
