"""The backends that are not an agent's own program, and the choice among all of them."""

import concurrent.futures
import threading
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from selftuned.agents import failures
from selftuned.agents.host import Host
from selftuned.agents.protocol import Backend, Call, Outcome, Runner
from selftuned.base.errors import Cancelled
from selftuned.base.processes import run_program, scratch_folder
from selftuned.runtime.context import Runtime

CHARACTERS_PER_TOKEN = 4


def runner_for(runtime: Runtime, agent_name: str) -> Runner | None:
    """The agent's own program, if it can be driven safely and is installed."""
    agent = runtime.agents.get(agent_name)
    return agent.runner if agent and runtime.host.find_program(agent.command) else None


def backend_for(runtime: Runtime, agent_name: str) -> tuple[str, Backend] | None:
    """The backend, with its name, that may see prompts typed into this agent."""
    settings = runtime.settings.models
    if settings.backend == "openai":
        return "openai", OpenAiBackend(settings.url, runtime.host.env.get(settings.key_variable, ""))
    if settings.backend == "command":
        return "command", CommandBackend(settings.command, runtime.host)
    name = agent_name if settings.backend == "agent" else settings.backend
    runner = runner_for(runtime, name)
    return (name, runner) if runner else None


@dataclass(frozen=True)
class CommandBackend:
    argv: list[str]
    host: Host

    def billing(self, use_api_key: bool) -> str:
        return f"whatever `{self.argv[0]}` uses"

    def complete(self, system: str, prompt: str, schema: dict[str, Any], call: Call) -> Outcome:
        title, text = f"`{self.argv[0]}`", f"{system}\n\n{prompt}"
        name = str(self.host.expand(self.argv[0])) if "/" in self.argv[0] else self.argv[0]
        program = self.host.find_program(name)
        if program is None:
            raise failures.not_installed("the command backend", self.argv[0])
        with scratch_folder() as folder:
            argv, env = [str(program), *self.argv[1:]], self.host.env_for(program)
            done = run_program(argv, env=env, cwd=folder, stdin=text, timeout=call.timeout, cancelled=call.cancelled)
        if done.timed_out:
            raise failures.timed_out(title, call.timeout)
        if done.code:
            raise failures.call_failed(title, done.stderr or done.stdout or f"exit code {done.code}")
        return Outcome(done.stdout, tokens=(len(text) + len(done.stdout)) // CHARACTERS_PER_TOKEN)


@dataclass(frozen=True)
class OpenAiBackend:
    url: str
    key: str

    @property
    def title(self) -> str:
        return f"The server at {urlsplit(self.url).hostname}"

    def billing(self, use_api_key: bool) -> str:
        return f"your account at {urlsplit(self.url).hostname}"

    def complete(self, system: str, prompt: str, schema: dict[str, Any], call: Call) -> Outcome:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        response = self._post({"model": call.model or "default", "messages": messages}, call)
        if response.status_code in (401, 403):
            raise failures.not_logged_in(self.title, "Check the variable that `models.key_variable` names.")
        if response.status_code in (402, 429):
            raise failures.usage_limit(self.title)
        if not response.is_success:
            raise failures.call_failed(self.title, f"status {response.status_code}: {response.text}")
        try:
            reply = response.json()
            text = str(reply["choices"][0]["message"]["content"] or "")
            tokens = int((reply.get("usage") or {}).get("total_tokens") or 0)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise failures.bad_output(self.title, response.text) from error
        return Outcome(text, tokens=tokens or (len(system) + len(prompt) + len(text)) // CHARACTERS_PER_TOKEN)

    def _post(self, body: dict[str, Any], call: Call) -> Any:
        """In a thread of its own, so that a cancelled job need not wait for a slow server."""
        import httpx

        answer: concurrent.futures.Future[httpx.Response] = concurrent.futures.Future()

        def send() -> None:
            headers = {"authorization": f"Bearer {self.key}"} if self.key else {}
            url = f"{self.url.rstrip('/')}/chat/completions"
            try:
                answer.set_result(httpx.post(url, json=body, headers=headers, timeout=call.timeout + 1))
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                answer.set_exception(failures.call_failed(self.title, type(error).__name__))

        threading.Thread(target=send, daemon=True).start()
        for _ in range(max(1, round(call.timeout * 10))):
            if call.cancelled.is_set():
                raise Cancelled
            if concurrent.futures.wait([answer], 0.1).done:
                return answer.result()
        raise failures.timed_out(self.title, call.timeout)
