"""What a call to one of the tools of Pi or OpenClaw reads and changes."""

from collections.abc import Container

from selftuned.agents.host import Host
from selftuned.agents.patches import patched_paths
from selftuned.agents.pi.entries import Arguments, Block
from selftuned.agents.shell_reads import SkillAccess, skill_access
from selftuned.agents.tally import skill_folder_name
from selftuned.base.text import digest


def target_of(call: Block) -> str:
    """The file or command that the call is about."""
    given = call.arguments
    target = isinstance(given, Arguments) and (given.path or given.file_path or given.command)
    return target if isinstance(target, str) else ""


def skills_read(call: Block, cwd: str, host: Host, listed: Container[str] = ()) -> list[str]:
    """Absolute paths. `listed` holds those of skills whose file has another name than SKILL.md."""
    target = target_of(call)
    if call.name == "read" and target.endswith(".md"):
        path = _absolute(target, cwd, host)
        return [path] if skill_folder_name(path) or path in listed else []
    return _shell_access(call, cwd, host).reads


def files_edited(call: Block, cwd: str, host: Host) -> list[str]:
    if call.name in ("edit", "write") and (target := target_of(call)):
        return [_absolute(target, cwd, host)]
    if call.name == "apply_patch" and isinstance(call.arguments, Arguments) and isinstance(call.arguments.input, str):
        return patched_paths(call.arguments.input, cwd)
    return _shell_access(call, cwd, host).edits


def use_key(turn: str, path: str) -> str:
    """The same by hook and by transcript, and for each page of a long file."""
    return f"{turn}:{digest(path)}"


def _shell_access(call: Block, cwd: str, host: Host) -> SkillAccess:
    given = call.arguments
    if call.name not in ("bash", "exec") or not isinstance(given, Arguments) or not isinstance(given.command, str):
        return SkillAccess()
    folder = _absolute(given.workdir, cwd, host) if isinstance(given.workdir, str) else cwd
    return skill_access(given.command, folder, host.env["HOME"])


def _absolute(path: str, cwd: str, host: Host) -> str:
    return str(host.expand(path.removeprefix("@").removeprefix("file://"), cwd))
