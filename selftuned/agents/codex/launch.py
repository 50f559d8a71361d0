"""The command line and environment for a run of our own: the user's login, gateway and model, and nothing else."""

import functools
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from selftuned.agents import failures
from selftuned.agents.codex.settings import TITLE, Setup
from selftuned.agents.config_files import read_table, section, setting
from selftuned.agents.protocol import Call
from selftuned.base.processes import run_program

_KEY_VARIABLES = ("CODEX_API_KEY", "OPENAI_API_KEY")
_FEATURES_SECONDS = 30
_KEPT_SETTINGS = (
    "analytics",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_chatgpt_workspace_id",
    "forced_login_method",
    "model",
    "model_catalog_json",
    "model_context_window",
    "model_provider",
    "model_reasoning_effort",
    "openai_base_url",
    "oss_provider",
)
_ALWAYS_OFF = (
    "apps",
    "browser_use",
    "computer_use",
    "daemon_auto_start",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "plugins",
    "shell_snapshot",
    "skill_mcp_dependency_install",
    "sleep_tool",
    "unbounded_connection_retries",
)
_CONFINED: dict[str, object] = {
    "approval_policy": "never",
    "web_search": "disabled",
    "agents.enabled": False,
    "allow_login_shell": False,
    "project_root_markers": [],
    "shell_environment_policy.inherit": "core",  # so that no command can print a key
    "sandbox_workspace_write": {"exclude_slash_tmp": True, "exclude_tmpdir_env_var": True, "network_access": False},
}
_FLAGS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules")


def billing(setup: Setup, use_api_key: bool) -> str:
    provider = setting(setup.config(), str, "model_provider") or "openai"
    if provider != "openai":
        return f"your Codex provider `{provider}`"
    if setup.host.env.get("CODEX_API_KEY") and (use_api_key or not _has_login(setup)):
        return "the API key in CODEX_API_KEY"
    if read_table(setup.folder / "auth.json").get("tokens"):
        return "your ChatGPT subscription"
    return "the account or key that Codex is logged in with"


def command(
    setup: Setup, call: Call, settings: Mapping[str, object], features_off: Collection[str] = ()
) -> tuple[list[str], dict[str, str]]:
    """The arguments so far, and the environment. The user's MCP servers, hooks and permissions are left behind."""
    program, config = setup.program(), setup.config()
    env = setup.host.env_for(program)
    chosen = {key: config[key] for key in _KEPT_SETTINGS if key in config}
    provider = section(config, "model_providers", str(config.get("model_provider")))
    if provider:
        chosen["model_providers"] = {config["model_provider"]: _with_secrets_moved(provider, env)}
    if _has_login(setup) and not call.use_api_key:
        env = {name: value for name, value in env.items() if name not in _KEY_VARIABLES or name in provider.values()}
    features = dict.fromkeys([*_ALWAYS_OFF, *features_off], False)
    if (omit := setting(config, bool, "features", "omit_skill_descriptions")) is not None:
        features["omit_skill_descriptions"] = omit
    known = _known_features(setup, program)  # naming any other is a fatal error
    chosen |= {f"features.{name}": value for name, value in features.items() if name in known}
    chosen |= _CONFINED | dict(settings) | ({"model": call.model} if call.model else {})
    overrides = [part for key, value in chosen.items() for part in ("-c", f"{key}={_toml(value)}")]
    return [str(program), *_FLAGS, *overrides], env


def _has_login(setup: Setup) -> bool:
    in_keyring = setup.config().get("cli_auth_credentials_store") in ("keyring", "auto")
    return in_keyring or (setup.folder / "auth.json").exists()


def _with_secrets_moved(provider: dict[str, Any], env: dict[str, str]) -> dict[str, Any]:
    """Every account can read a command line, so tokens and headers go through the environment."""
    provider = dict(provider)
    if (token := provider.pop("experimental_bearer_token", None)) and "env_key" not in provider:
        provider["env_key"], env["SELFTUNE_CODEX_TOKEN"] = "SELFTUNE_CODEX_TOKEN", str(token)
    for index, (header, value) in enumerate((setting(provider.pop("http_headers", None), dict) or {}).items()):
        env[variable := f"SELFTUNE_CODEX_HEADER_{index}"] = str(value)
        provider["env_http_headers"] = {header: variable} | provider.get("env_http_headers", {})
    return provider


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


@functools.lru_cache(4)
def _features_of(program: Path, installed: int, env: tuple[tuple[str, str], ...]) -> frozenset[str]:
    finished = run_program([program, "features", "list"], env=dict(env), cwd=Path("/"), timeout=_FEATURES_SECONDS)
    if finished.code or finished.timed_out:
        raise failures.call_failed(TITLE, finished.stderr)
    return frozenset(line.partition(" ")[0] for line in finished.stdout.splitlines())


def _known_features(setup: Setup, program: Path) -> frozenset[str]:
    return _features_of(program, program.stat().st_ctime_ns, tuple(setup.host.env_for(program).items()))
