"""What the stand-in can do in one step, and how each agent's tools spell it.

A tool that was not offered is called anyway, under the agent's usual name for it, as a wayward model might.
"""

import json
import shlex
from dataclasses import dataclass


@dataclass
class Say:
    text: str

    def spell(self, request):
        return self


@dataclass
class Tool:
    """Any call. Text as `arguments` makes it a custom tool call of the Responses API."""

    name: str
    arguments: dict | str
    namespace: str | None = None

    def spell(self, request):
        return self


@dataclass
class Shell:
    command: str

    def spell(self, request):
        if request.api == "responses":
            return _codex_call(request, "exec_command", {"cmd": self.command})
        if "run_commands" in request.tools:
            return Tool("run_commands", {"commands": [self.command]})
        name = "Bash" if request.api == "messages" else "exec" if "exec" in request.tools else "bash"
        return Tool(name, {"command": self.command})


@dataclass
class Read:
    path: object

    def spell(self, request):
        path = str(self.path)
        if request.api == "responses":
            return Shell(f"cat {shlex.quote(path)}").spell(request)
        if request.api == "messages":
            return Tool("Read", {"file_path": path})
        if "read_files" in request.tools:
            return Tool("read_files", {"files": [{"path": path}]})
        return Tool("read", {"filePath" if _is_opencode(request) else "path": path})


@dataclass
class Write:
    path: object
    content: str

    def spell(self, request):
        path = str(self.path)
        if request.api == "responses":
            return _patch(request, f"*** Add File: {path}\n{_marked('+', self.content)}")
        if request.api == "messages":
            return Tool("Write", {"file_path": path, "content": self.content})
        if "editor" in request.tools:
            return Tool("editor", {"path": path, "new_text": self.content})
        return Tool("write", {"filePath" if _is_opencode(request) else "path": path, "content": self.content})


@dataclass
class Edit:
    """For Codex, `old` and `new` must be whole lines. Claude Code and OpenCode want a `Read` first."""

    path: object
    old: str
    new: str

    def spell(self, request):
        path = str(self.path)
        if request.api == "responses":
            return _patch(request, f"*** Update File: {path}\n@@\n{_marked('-', self.old)}{_marked('+', self.new)}")
        if request.api == "messages":
            return Tool("Edit", {"file_path": path, "old_string": self.old, "new_string": self.new})
        if "editor" in request.tools:
            return Tool("editor", {"path": path, "old_text": self.old, "new_text": self.new})
        if _is_opencode(request):
            return Tool("edit", {"filePath": path, "oldString": self.old, "newString": self.new})
        return Tool("edit", {"path": path, "edits": [{"oldText": self.old, "newText": self.new}]})


@dataclass
class Load:
    """Load a skill the way this agent does."""

    name: str

    def spell(self, request):
        for tool, argument in (("Skill", "skill"), ("skill", "name"), ("skills", "skill")):
            if tool in request.tools:
                return Tool(tool, {argument: self.name})
        if self.name not in request.paths:
            return Say(f"There is no skill named {self.name}.")
        return Read(request.paths[self.name]).spell(request)


def _is_opencode(request):
    return "skill" in request.tools or "filePath" in json.dumps(request.tools.get("read"))


def _marked(sign, text):
    return "".join(f"{sign}{line}\n" for line in text.splitlines())


def _patch(request, body):
    return _codex_call(request, "apply_patch", f"*** Begin Patch\n{body}*** End Patch")


def _codex_call(request, name, arguments):
    if "exec" in request.tools:  # code mode
        return Tool("exec", f"text(await tools.{name}({json.dumps(arguments)}))")
    return Tool(name, arguments)
