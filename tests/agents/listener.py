"""The daemon's side of a plugin's socket: it guards every file in a folder named `guarded`, and always has a hint."""

import contextlib
import socketserver
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from selftuned.agents.protocol import Relay
from selftuned.base.bundled import bundled

REASON = "That skill is being watched."
HINT = "[SYSTEM] A hint from selftune."


def install(hooks, socket):
    for change in hooks.install(Relay(bundled("hooks/selftune-relay"), socket)):
        change.apply()


@contextlib.contextmanager
def listening(hooks):
    """Install the plugin, and yield the list that its events are added to."""
    events = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            event = hooks.parse(self.rfile.read(int(self.headers["content-length"])), time.time())
            events.extend(filter(None, [event]))
            refused = event and any("/guarded/" in path for path in event.edits)
            body = REASON.encode() if refused else hooks.reply(event, "", HINT) if event and event.prompt else b""
            status = 423 if refused else 200
            with contextlib.suppress(ConnectionError):
                self.wfile.write(b"HTTP/1.1 %d -\r\ncontent-length: %d\r\n\r\n%s" % (status, len(body), body))

    with tempfile.TemporaryDirectory() as folder, socketserver.UnixStreamServer(f"{folder}/s", Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        install(hooks, Path(folder, "s"))
        try:
            yield events
        finally:
            server.shutdown()
