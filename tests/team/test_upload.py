import json
import random
import shutil
import socket
import subprocess
import zipfile

import pytest

from selftuned.api.routes.setup import get_doctor
from selftuned.base.clock import DAY, HOUR
from selftuned.base.errors import SelftuneError
from selftuned.base.text import digest
from selftuned.detect.labels import LabelRequest, label
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.loop.schedule import run_due
from selftuned.release.deploy import DeployRequest, deploy
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.runtime.jobs import Jobs
from selftuned.team.connection import Link, hub_address, token_in
from selftuned.team.membership import JoinRequest, UploadRequest, join, leave, membership, upload
from selftuned.transfer.export import ExportRequest, export
from selftuned.transfer.restore import ImportRequest, restore
from tests.box import Bench
from tests.detect.scene import SKILLS, SLIDES, TABLES, install, misses
from tests.team.hubs import Hub

BETTER = "Use for slides, pitch decks and/or PowerPoint."


def send(bench, dry_run=False):
    bench.sync()
    return upload(bench.work(), UploadRequest(dry_run=dry_run))


def ask(bench, *turns, **options):
    return [bench.add_session([turn], **{"hours_ago": 1} | options).stem for turn in turns]


@pytest.fixture
def token(bench, hub):
    install(bench)
    token = hub.add("ann")
    join(bench.runtime, JoinRequest(url=f"{hub.url}/#/members", token=f'Token: "{token}"\r\n'))
    return token


def test_nothing_is_sent_or_scheduled_before_joining(bench):
    assert "upload" not in [task.name for task in run_due(bench.runtime).tasks]
    with pytest.raises(SelftuneError, match="has not joined"):
        send(bench)


def test_a_dry_run_shows_exactly_what_an_upload_sends(bench, hub, token, monkeypatch):
    ask(bench, (SLIDES, "pptx"), TABLES)
    shown = send(bench, dry_run=True).model_dump(mode="json")["payload"]
    assert hub.totals(token)["skills"] == []
    bodies, call = [], Link.call
    monkeypatch.setattr(Link, "call", lambda *given: bodies.append(given[3]) or call(*given))
    send(bench)
    assert [json.loads(body) for body in bodies] == [shown]
    assert {(it["name"], it["description"]) for it in shown["versions"]} == {(it, SKILLS[it]) for it in ("pptx", "pdf")}


def test_a_draft_is_not_shared(bench):
    draft = bench.add_skill("launch", "Plans the launch.", root="drafts")
    deploy(bench.work(), DeployRequest(skill_path=str(draft), description="Plans the unannounced launch."))
    payload = send(bench, dry_run=True).payload
    assert (payload.versions, payload.deploys) == ([], [])


def test_labels_forgetting_and_leaving_correct_the_totals(bench, hub, token):
    def totals():
        send(bench)
        return [hub.totals(token)[it] for it in ("triggers", "suspected", "confirmed")]

    fired, *_ = ask(bench, (SLIDES, "pptx"), (SLIDES, "pptx"), TABLES)
    assert totals() == [2, 1, 0]
    label(bench.runtime, LabelRequest(prompt_ids=[misses(bench)[0].prompt_id], needed=True))
    assert totals() == [2, 0, 1]
    forget(bench.runtime, ForgetRequest(session=fired))
    assert totals() == [1, 0, 1]
    assert leave(bench.runtime).problem is None
    assert (hub.totals(token)["skills"], membership(bench.runtime).hub) == ([], None)


def test_counts_go_to_the_description_of_their_time(bench, hub, token):
    ask(bench, SLIDES, SLIDES)
    bench.sync()
    deploy(bench.work(), DeployRequest(skill="pptx", description=BETTER))
    bench.clock.advance(2 * HOUR)
    hub.clock.advance(2 * HOUR)
    ask(bench, (SLIDES, "pptx"))

    def versions():
        send(bench)
        rows = hub.call(token, "GET", f"/skills/{digest('pptx')}").json()["versions"]
        return {
            row["description"]: (row["triggers"], row["chances"], row["in_use_by"], row["outcomes"]) for row in rows
        }

    assert versions() == {SKILLS["pptx"]: (0, 2, 0, {}), BETTER: (1, 1, 1, {"watching": 1})}
    rollback(bench.work(), RollbackRequest(skill="pptx"))
    assert versions() == {SKILLS["pptx"]: (0, 2, 1, {}), BETTER: (1, 1, 0, {"rolled_back": 1})}


def test_an_export_holds_no_token_and_its_history_counts_once_on_a_new_machine(bench, hub, token, tmp_path):
    ask(bench, (SLIDES, "pptx"), (SLIDES, "pptx"), hours_ago=50)
    send(bench)
    done = export(bench.work(), ExportRequest(output=str(tmp_path / "out")))
    with zipfile.ZipFile(done.archive) as archive:
        assert not any(token.encode() in archive.read(name) for name in archive.namelist())
    (tmp_path / "laptop").mkdir()
    laptop = Bench(tmp_path / "laptop")
    install(laptop)
    restore(laptop.work(), ImportRequest(path=str(done.archive)))
    assert membership(laptop.runtime).hub is None
    join(laptop.runtime, JoinRequest(url=hub.url, token=token))
    ask(laptop, (SLIDES, "pptx"))
    assert send(laptop).days == 2
    laptop.runtime.close()
    assert hub.totals(token)["triggers"] == 3


def test_a_day_on_which_both_machines_were_used_counts_once_whichever_uploads_last(bench, hub, token, tmp_path):
    (tmp_path / "laptop").mkdir()
    laptop, noon = Bench(tmp_path / "laptop"), bench.clock() % DAY / HOUR + 12
    install(laptop)
    join(laptop.runtime, JoinRequest(url=hub.url, token=token))
    ask(laptop, (SLIDES, "pptx"), hours_ago=noon + 1)
    ask(bench, (SLIDES, "pptx"), (SLIDES, "pptx"), hours_ago=noon)
    send(bench)
    restore(laptop.work(), ImportRequest(path=export(bench.work(), ExportRequest(output="~/out")).archive))
    for machine in (laptop, bench, laptop):
        send(machine)
        assert hub.totals(token)["triggers"] == 3
    laptop.runtime.close()


def test_the_schedule_uploads_hourly_and_a_refusal_is_kept_for_status(bench, hub, token):
    def scheduled():
        started = [task.job_id for task in run_due(bench.runtime).tasks if task.name == "upload" and task.job_id]
        return [bench.runtime.part(Jobs).get(job, wait=60).state for job in started]

    ask(bench, (SLIDES, "pptx"))
    bench.sync()
    assert (scheduled(), scheduled(), hub.totals(token)["triggers"]) == (["done"], [], 1)
    hub.revoke("ann")
    bench.clock.advance(HOUR)
    assert scheduled() == ["failed"]
    assert "revoked" in membership(bench.runtime).problem.message
    (check,) = [it for it in get_doctor(bench.runtime).checks if it.name == "team"]
    assert (check.status, "revoked" in check.message) == ("warn", True)
    with pytest.raises(SelftuneError, match="as ann"):
        join(bench.runtime, JoinRequest(url=hub.url, token=hub.add("ben")))
    assert leave(bench.runtime).problem
    bench.clock.advance(DAY)
    assert (scheduled(), (bench.state / "team.json").exists()) == ([], False)


@pytest.mark.parametrize("seed", range(4))
def test_no_prompt_path_project_or_machine_name_leaks(bench, monkeypatch, seed):
    """Private words are planted in the history, and in each name and description that a payload draws on."""
    chance, planted = random.Random(seed), []

    def word():
        planted.append("".join(chance.choices(chance.choice(["bcdfgklmnprstvz", "äöñçžł", "秘密計画顧客"]), k=9)))
        return planted[-1]

    host, project, secret_project = word(), bench.home / word() / f"{word()}-{word()}", bench.home / word()
    monkeypatch.setattr(socket, "gethostname", lambda: f"{host}.example")
    bench.configure({"privacy.excluded_projects": [str(secret_project)]})
    spellings = [host, project.parent.name, project.name, project.name.replace("-", " ").title(), secret_project.name]
    spellings += [f"my{host.title()}Box", f"(~/{word()}/x.md)", f"C:\\{word()}", f"{word()}@example.com"]
    spellings += [f"https://{word()}.example", f"password={word()}", str(project)]
    names = [f"{project.name}-slides", f"for_{host}", "plain"]
    for name in names:
        text = f"Make slide decks for {', for '.join(chance.sample(spellings, len(spellings)))}."
        bench.add_skill(name, text, body=word(), root=chance.choice([".claude/skills", project / ".claude/skills"]))
    project.mkdir(parents=True, exist_ok=True)
    prompts = [f"slide decks {' '.join(word() for _ in range(8))}" for _ in range(6)]
    for prompt, skill in zip(prompts, [*names, None, None, word()], strict=True):
        ask(bench, (prompt, skill), cwd=project, session=word())
    bench.sync()
    deploy(bench.work(), DeployRequest(skill="plain", description=f"Use for requests like: {prompts[3].upper()}"))
    unshared = bench.add_skill(word(), "Old.", root=secret_project / ".claude/skills")
    deploy(bench.work(), DeployRequest(skill_path=str(unshared), description=word()))
    payload = send(bench, dry_run=True).payload
    sent = payload.model_dump_json().casefold()
    assert [it for it in [*planted, bench.home.name] if it.casefold() in sent] == []
    assert {it.name for it in payload.versions} == {"[private]-slides", "for_[private]", "plain"}
    assert (sum(it.triggers for day in payload.days for it in day.tallies), len(payload.deploys)) == (3, 1)
    forget(bench.runtime, ForgetRequest(project=str(project)))
    sent = send(bench, dry_run=True).payload.model_dump_json().casefold()
    assert [it for it in planted if it.casefold() in sent] == []


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("http://hub.example", "TLS_REQUIRED"),
        ("HTTP://192.0.2.1:7843", "TLS_REQUIRED"),
        ("http://127.0.0.1.example", "TLS_REQUIRED"),
        ("http://localhost@hub.example", "INVALID_FLAG"),
        ("ftp://hub.example", "INVALID_FLAG"),
        ("https://hub.example:port", "INVALID_FLAG"),
        ("sthub_" + "a" * 64, "INVALID_FLAG"),
        ("", "INVALID_FLAG"),
    ],
)
def test_an_unsafe_address_is_refused_before_any_call(typed, code):
    with pytest.raises(SelftuneError) as refusal:
        hub_address(typed)
    assert refusal.value.code == code


def test_addresses_and_tokens_are_taken_as_people_type_them():
    assert hub_address(" Hub.Example:7843/selftune/ ") == "https://hub.example:7843/selftune"
    assert hub_address("[::1]:7843") == "http://[::1]:7843"
    with pytest.raises(SelftuneError, match="not a hub's token"):
        token_in("sthub_" + "a" * 63)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_hub_with_its_own_certificate_is_trusted_only_when_told(bench, hub, tmp_path):
    cert, key = str(tmp_path / "cert.pem"), str(tmp_path / "key.pem")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    token, secure = hub.add("ann"), Hub(hub.path, tmp_path).start("--cert", cert, "--key", key)
    try:
        with pytest.raises(SelftuneError, match="was not accepted"):
            join(bench.runtime, JoinRequest(url=secure.url, token=token))
        with pytest.raises(SelftuneError, match="Could not read a certificate"):
            join(bench.runtime, JoinRequest(url=secure.url, token=token, ca=key))
        join(bench.runtime, JoinRequest(url=secure.url, token=token, ca=cert))
        assert send(bench).hub.startswith("https://")
    finally:
        secure.stop()
