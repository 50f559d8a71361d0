"""Serves the stand-in model on loopback, and decides its next step from the request alone."""

import contextlib
import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from selftuned.demo.standin.answers import answer
from selftuned.demo.standin.router import pick
from tests.standin.actions import Load, Say, Tool
from tests.standin.request import parse_request
from tests.standin.wire import encode_failure, encode_step

FINAL_ANSWER = "All done."
_APIS = {"/messages": "messages", "/chat/completions": "chat", "/responses": "responses"}
_MESSY_FORMS = ("```json\n{}\n```", "Sure, here it is:\n\n{}\n\nAnything else?", "My answer:\n```\n{}\n```\nDone.")


class ModelServer:
    """Left alone, it loads the skill that the router picks from the listing it was sent, then says FINAL_ANSWER."""

    def __init__(self):
        self.requests = []
        self.noise = 0.0  # the chance of passing over the right skill
        self.seed = 0
        self.messy = False  # wrap the JSON of an answer in a fence or in chatter
        self._scripts = {}
        self._failures = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"  # OpenAI clients want `url + "/v1"`

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def script(self, phrase, *steps):
        """For a prompt that holds the phrase, take these steps first. A `Say` ends the turn there."""
        self._scripts[phrase] = steps

    def fail(self, failure, times=None, when=""):
        """Answer 401, 429, 500, "usage_limit", "hang" or "nonsense", to prompts that hold `when`."""
        self._failures.append({"failure": failure, "left": float("inf") if times is None else times, "when": when})

    def recover(self):
        self._failures.clear()

    def respond(self, request):
        """The status, the headers and the body."""
        with self._lock:
            self.requests.append(request)
            failure = self._take_failure(request)
        if failure == "hang":
            self._closing.wait()
            failure = 500
        if failure and failure != "nonsense":
            status, headers, body = encode_failure(failure)
            return status, {**headers, "content-type": "application/json"}, body
        step = Say("Colourless green ideas {sleep furiously.") if failure else self._next_step(request)
        content_type, body = encode_step(request, step.spell(request))
        return 200, {"content-type": content_type}, body

    def _take_failure(self, request):
        for rule in self._failures:
            if rule["left"] and rule["when"] in request.prompt:
                rule["left"] -= 1
                return rule["failure"]
        return None

    def _next_step(self, request):
        steps = [step for phrase, steps in self._scripts.items() if phrase in request.prompt for step in steps]
        if (reply := answer(request.prompt)) is not None:
            steps.append(self._dressed(request, reply))
        elif not request.loaded and not any(isinstance(step, Load) for step in steps):
            name = pick(request.prompt, request.listing)
            steps += [Load(name)] if name and self._chance(request).random() >= self.noise else []
        done = len(request.results)
        return steps[done] if done < len(steps) else Say(FINAL_ANSWER)

    def _dressed(self, request, reply):
        if self.messy:
            return Say(self._chance(request).choice(_MESSY_FORMS).format(reply))
        return Tool("StructuredOutput", json.loads(reply)) if "StructuredOutput" in request.tools else Say(reply)

    def _chance(self, request):
        """It depends on how often this was asked before, not on what else was, so parallel runs equal serial ones."""
        asked = (request.prompt, request.listing)
        repeats = sum((other.prompt, other.listing) == asked and not other.results for other in self.requests)
        return random.Random(f"{self.seed} {repeats} {request.prompt} {sorted(request.listing.items())}")


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        api = next((api for ending, api in _APIS.items() if self.path.partition("?")[0].endswith(ending)), None)
        if api is None:
            self._send(404, {}, "{}")
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._send(*self.server.model.respond(parse_request(api, json.loads(sent), headers)))

    do_GET = do_POST

    def _send(self, status, headers, body):
        with contextlib.suppress(ConnectionError):  # a replay ends its agent as soon as it has seen enough
            self.send_response(status)
            for name, value in {**headers, "content-length": len(body.encode())}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
