"""Replaces the TypeScript selftune's hooks with ours, for every agent that has them."""

import re

from selftuned.base.files import FileChange
from selftuned.runtime.context import Runtime
from selftuned.setup.edits import apply_edits
from selftuned.setup.hooks import HookChanges, HooksRequest, change_hooks
from selftuned.setup.relay import installed_relay
from selftuned.transfer.original.keepsake import keep_files

# An adapter's `install` removes old entries from the settings that it edits. These old hooks were files of their own.
_OLD_FILES = {
    "opencode": ".config/opencode/plugins/selftune-opencode-plugin.ts",
    "pi": ".pi/extensions/selftune/*",
    "cline": "Documents/Cline/Hooks/*",
}
_OLD_MARK = b"selftune-managed"
_OLD_ENTRY = re.compile(rb"selftune/hooks/[\w-]+\.ts|selftune\S* (?:codex )?hook")


def replace_old_hooks(runtime: Runtime) -> list[HookChanges]:
    """Every file is read before any is edited, so one that must be refused stops it all."""
    relay, home = installed_relay(runtime), runtime.host.home
    planned = {agent.name: agent.hooks.install(relay) for agent in runtime.present_agents()}
    edits = {
        name: [it for it in changes if _count_old(it.after) < _count_old(it.before)]
        for name, changes in planned.items()
    }
    found = {
        name: [FileChange.to(path, None) for path in home.glob(pattern) if path.is_file()]
        for name, pattern in _OLD_FILES.items()
    }
    removals = {name: [it for it in changes if _OLD_MARK in (it.before or b"")] for name, changes in found.items()}
    keep_files(runtime, [change.path for changes in (*edits.values(), *removals.values()) for change in changes])
    replaced = [change_hooks(runtime, name, HooksRequest()) for name in planned if edits[name] or removals.get(name)]
    apply_edits(runtime, [change for changes in removals.values() for change in changes], dry_run=False)
    return replaced


def _count_old(content: bytes | None) -> int:
    return len(_OLD_ENTRY.findall(content or b""))
