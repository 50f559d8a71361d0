"""The build's side of the sentence model. The hub is a server on loopback."""

import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from selftuned.base.bundled import SENTENCE_MODEL
from sentence_model.fetch import CHECKSUMS, CHOICE, REVISION
from tests.wheel import CHECKOUT


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        name = self.path.partition(f"/{REVISION}/")[2]
        served = name in CHECKSUMS and not self.server.blocked
        content = (SENTENCE_MODEL / name).read_bytes() if served else b""
        content = bytes(len(content)) if self.server.damages else content
        self.send_response(200 if served else 403)
        for header in {"X-Repo-Commit": REVISION, "ETag": CHECKSUMS.get(name), "Content-Length": len(content)}.items():
            self.send_header(*header)
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.blocked, server.damages = [], False, False
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(home, hub):
    def run(choice=""):
        code = "import sys, pathlib, sentence_model.fetch as it; print(it.fetch_model(pathlib.Path(sys.argv[1])))"
        env = {"HOME": str(home), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", CHOICE: str(choice)}
        command = [sys.executable, "-c", code, home / "model"]
        return subprocess.run(command, env=env, cwd=CHECKOUT, capture_output=True, text=True, start_new_session=True)

    return run


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_download_is_announced_and_happens_once(fetch, hub, home):
    assert f"from Hugging Face. To install without it, set {CHOICE}=none" in fetch().stderr
    hub.asked.clear()
    shutil.rmtree(home / "model")

    assert (fetch().stderr, hub.asked) == ("", [])
    assert files(home / "model") == files(SENTENCE_MODEL)


def test_a_blocked_hub_leaves_a_build_without_the_model(fetch, hub, home):
    hub.blocked = True
    done = fetch()
    assert (done.stdout, (home / "model").exists()) == ("False\n", False)
    assert "could not be reached" in done.stderr


def test_a_damaged_download_stops_one_build_only(fetch, hub):
    hub.damages = True
    assert fetch().returncode == 1
    hub.damages = False
    assert fetch().stdout == "True\n"


def test_a_folder_or_a_refusal_asks_no_hub(fetch, hub, home):
    assert fetch(SENTENCE_MODEL).stdout == "True\n"
    assert fetch(home / "model").stdout == "True\n"
    assert files(home / "model") == files(SENTENCE_MODEL)

    assert fetch("none").stdout == "False\n"
    assert ((home / "model").exists(), hub.asked) == (False, [])


def test_a_checkout_keeps_the_model_that_it_has(fetch, hub, home):
    shutil.copytree(SENTENCE_MODEL, home / "model")
    assert (fetch().stdout, hub.asked) == ("True\n", [])


def test_a_relative_folder_stops_the_build(fetch):
    done = fetch("sentence_model/files")
    assert done.returncode == 1
    assert "full path" in done.stderr


def test_another_model_stops_the_build(fetch, home):
    shutil.copytree(SENTENCE_MODEL, home / "copy")
    (home / "copy/tokenizer.json").write_text("{}")
    done = fetch(home / "copy")
    assert done.returncode == 1
    assert f"{home}/copy/tokenizer.json is missing, or is not tokenizer.json of" in done.stderr
