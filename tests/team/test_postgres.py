"""Three real daemons, a real hub, and PostgreSQL."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.box import Box, eventually
from tests.detect.scene import SLIDES, TABLES, install
from tests.team.hubs import Hub, payload
from tests.team.postgres import Postgres


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


def work(box, fired, missed):
    for turn in [(SLIDES, "pptx")] * fired + [TABLES] * missed:
        box.add_session([turn], hours_ago=1)
    box.json("sync")


def test_three_daemons_upload_exact_totals_through_outages_and_repeats(cleanup, home, tmp_path_factory):
    postgres = Postgres()
    cleanup.callback(postgres.remove)
    postgres.start()
    hub = Hub(postgres.url, home).start()
    cleanup.callback(hub.stop)
    tokens = [hub.json("add", name)["token"] for name in ("ann", "ben", "cy")]
    ann, ben, cy = boxes = [Box(tmp_path_factory.mktemp("member")) for _ in tokens]

    def totals():
        team = hub.call(tokens[0], "GET", "/skills").json()
        return {row["name"]: (row["triggers"], row["suspected"], row["members"]) for row in team["skills"]}

    def upload(box):
        with box.http() as daemon:
            return daemon.post("/team/upload", json={}).json().get("error", {}).get("code", "sent")

    for count, (box, token) in enumerate(zip(boxes, tokens, strict=True), start=1):
        cleanup.callback(box.run, "daemon", "stop")
        install(box)
        work(box, fired=count, missed=2 * count)
        assert "Joined" in box.run("alpha", "join", hub.url, stdin=f"{token}\n").stdout
    with ThreadPoolExecutor(9) as pool:
        assert set(pool.map(upload, boxes * 3)) == {"sent"}
    assert totals() == {"pptx": (6, 0, 3), "pdf": (0, 12, 3)}

    hub.stop()
    work(ann, fired=10, missed=1)
    assert ann.error("alpha", "upload")["retryable"]
    assert "Could not reach the hub" in ann.text("alpha", "status")
    hub.start()
    postgres.stop()
    work(ben, fired=20, missed=0)
    assert upload(ben) == "HUB_REFUSED"
    postgres.start()
    ann.json("daemon", "restart")
    with ann.http() as daemon:
        (job,) = [task["job_id"] for task in daemon.post("/schedule/due").json()["tasks"] if task["name"] == "upload"]
        eventually(lambda: daemon.get(f"/jobs/{job}").json()["state"] == "done", seconds=120)
    assert [upload(ben), upload(ben)] == ["sent", "sent"]
    expected = {"pptx": (36, 0, 3), "pdf": (0, 13, 3)}
    assert totals() == expected

    # Even with Ann's machine id and her own payload, Ben reaches only his own rows.
    machine = f"/machines/{json.loads((ann.state / 'team.json').read_text())['machine']}"
    hers = ann.json("alpha", "upload", "--dry-run")["payload"]
    assert hub.call(tokens[1], "PUT", machine, json=payload() | {"member": "ann"}).status_code == 422
    assert hub.call(tokens[1], "PUT", machine, json=hers).json() == {"member": "ben"}
    assert hub.call(tokens[1], "DELETE", machine).json() == {"member": "ben"}
    assert totals() == expected

    hub.json("revoke", "cy")
    work(cy, fired=5, missed=0)
    assert "revoked" in cy.error("alpha", "upload")["message"]
    assert hub.call(tokens[2], "GET", "/skills").status_code == 401
    assert totals() == expected
    assert "Left the hub" in ben.text("alpha", "leave")
    assert totals() == {"pptx": (14, 0, 2), "pdf": (0, 9, 2)}

    holders = [path for path in ann.home.rglob("*") if path.is_file() and tokens[0].encode() in path.read_bytes()]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holders] == [("team.json", 0o600)]
    assert tokens[0] not in ann.text("config") + ann.text("alpha", "status", "--json")
    assert not any("Traceback" in box.log() for box in boxes)
