from tests.box import eventually


def test_routes_answer_in_any_order_and_unknown_ones_are_explained(box):
    box.text("daemon", "start")
    with box.http() as client:
        assert client.get("/config").json()["settings"]
        assert client.get("/sync").status_code == 405
        assert client.get("/nowhere").json()["error"]["suggestion"] == "The routes are listed at /openapi.json."


def test_a_job_answers_with_its_result_or_with_where_to_follow_it(box):
    box.add_session(["hello there"])
    box.text("daemon", "start")
    with box.http() as client:
        accepted = client.post("/sync", json={}, headers={"prefer": "wait=0"})
        assert accepted.status_code == 202
        result = eventually(lambda: client.get(accepted.headers["location"]).json()["result"])
        assert result["sources"]["claude"]["synced"] == 1
        assert client.post("/sync", json={}).json()["sources"]["claude"]["skipped"] == 1
