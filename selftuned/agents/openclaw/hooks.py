"""Live capture and guards through a plugin: three files, and an entry in openclaw.json."""

import json
from dataclasses import replace
from pathlib import Path

import msgspec

from selftuned.agents.config_files import lookup, texts
from selftuned.agents.host import Host
from selftuned.agents.jsonl import decode_leniently
from selftuned.agents.openclaw.config import read_config
from selftuned.agents.openclaw.json5_settings import Json5Settings
from selftuned.agents.openclaw.prompts import is_subagent, is_unattended, typed_request
from selftuned.agents.pi.hooks import Payload, hook_event
from selftuned.agents.plugins import PluginHooks
from selftuned.agents.protocol import Relay
from selftuned.agents.records import HookEvent
from selftuned.base.files import FileChange

_ID = "selftune"
_ENTRY = ("plugins", "entries", _ID)
_ALLOW = ("plugins", "allow")
_MANIFESTS = {
    "package.json": {"name": _ID, "version": "1.0.0", "type": "module", "openclaw": {"extensions": ["./index.js"]}},
    "openclaw.plugin.json": {
        "id": _ID,
        "activation": {"onStartup": True},
        "configSchema": {"type": "object", "additionalProperties": False, "properties": {}},
    },
}


class _OpenClawPayload(Payload):
    key: str = ""
    run: str = ""
    trigger: str = "user"
    origin: str = "external_user"


_DECODER = msgspec.json.Decoder(_OpenClawPayload)


class OpenClawHooks(PluginHooks):
    next_step = "If the gateway is running, restart it: `openclaw gateway restart`."

    def __init__(self, host: Host, home: Path, config_path: Path) -> None:
        super().__init__("openclaw", home / "extensions" / _ID / "index.js")
        self.host = host
        self.config_path = config_path

    def install(self, relay: Relay) -> list[FileChange]:
        settings = Json5Settings(self.config_path)
        if settings.get([*_ENTRY, "enabled"]) is None:  # a user who turned it off is told so by `obstacle`
            settings.set([*_ENTRY, "enabled"], True)
        if settings.get([*_ENTRY, "hooks", "allowConversationAccess"]) is None:
            settings.set([*_ENTRY, "hooks", "allowConversationAccess"], True)
        if (
            allowed := settings.get(_ALLOW, list)
        ) and _ID not in allowed:  # starting a list would bar all other plugins
            settings.append(_ALLOW, _ID)
        manifests = [
            FileChange.to(self.path.with_name(name), json.dumps(content, indent=2).encode() + b"\n")
            for name, content in _MANIFESTS.items()
        ]
        return [*super().install(relay), *manifests, settings.change()]

    def uninstall(self) -> list[FileChange]:
        settings = Json5Settings(self.config_path)
        if _ID in (allowed := settings.get(_ALLOW, list) or []) and len(allowed) > 1:  # an empty list allows any plugin
            settings.remove([*_ALLOW, allowed.index(_ID)])
        settings.remove(_ENTRY)
        plugin = super().uninstall()
        manifests = [FileChange.to(self.path.with_name(name), None) for name in _MANIFESTS if plugin]
        return [change for change in (settings.change(), *manifests, *plugin) if change.needed]

    def obstacle(self) -> str | None:
        plugins = lookup(read_config(self.config_path), "plugins")
        switches = ["enabled", f"entries.{_ID}.enabled"]
        switches += [f"entries.{_ID}.hooks.{name}" for name in ("allowConversationAccess", "allowPromptInjection")]
        for switch in switches:
            if lookup(plugins, *switch.split(".")) is False:
                return f"`plugins.{switch}` is false in {self.config_path}. Set it to true."
        if _ID in texts(lookup(plugins, "deny")):
            return f"`plugins.deny` in {self.config_path} names {_ID}. Remove it there."
        return None

    def parse(self, payload: bytes, at: float) -> HookEvent | None:
        given = decode_leniently(_DECODER, payload)
        unrecorded = is_subagent(given.key) or is_unattended(given.key) or ":incognito-" in given.key
        if unrecorded or (given.trigger, given.origin) != ("user", "external_user") or not given.session:
            return hook_event(given, None, at, self.host) if given.moment == "before_edit" else None
        request = typed_request(given.prompt)
        return hook_event(given, request and replace(request, turn=given.run), at, self.host)
