"""Finds the SKILL.md files that a shell command prints or changes, from its text alone.

Searching, listing and counting are not reading. A path that only the shell could work out, such as a glob, is left out.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from selftuned.agents.patches import patched_paths

_PRINTERS = frozenset({"awk", "bat", "batcat", "cat", "head", "less", "more", "nl", "sed", "tail"})
_CHANGERS = frozenset({"mv", "rm", "tee", "truncate"})
_SHELLS = frozenset({"bash", "dash", "sh", "zsh"})
_PREFIXES = frozenset({"!", "{", "command", "do", "else", "env", "exec", "if", "nice", "sudo", "then", "time"})
_MAX_NESTING = 3

_TOKEN = re.compile(
    r"""
    \#[^\n]* | \\\n
    | <<-?[ \t]*['"\\]?(?P<heredoc>\w+)['"]?
    | (?P<redirect>[\d&]?>[>&|]?)
    | (?P<end>&&|\|\||[;&|()`\n])
    | (?P<word>(?:[^\s;&|()<>`'"\\]++ | \\. | '[^']*+' | "(?:[^"\\]++|\\[\s\S])*+")++)
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]++|\\[\s\S])*+)"|\\(.)""")
_ESCAPED = re.compile(r'\\(["\\$`])')
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_IN_PLACE = re.compile(r"-[a-zA-Z0-9]{0,3}i|--in-place")
_UNKNOWABLE = re.compile(r"[$*?{]")


@dataclass
class SkillAccess:
    """Absolute paths, each once."""

    reads: list[str] = field(default_factory=list)
    edits: list[str] = field(default_factory=list)


def skill_access(command: str, cwd: str, home: str) -> SkillAccess:
    access = SkillAccess()
    if "SKILL.md" in command:
        _Shell(access, cwd, {"HOME": home}).run(command, _MAX_NESTING)
    return access


@dataclass
class _Command:
    words: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


@dataclass
class _Shell:
    access: SkillAccess
    cwd: str
    variables: dict[str, str]

    def run(self, script: str, nesting: int) -> None:
        for command in _commands(script):
            self._note(self.access.edits, command.outputs)
            program, *arguments = self._without_prefixes(command.words) or [""]
            program = os.path.basename(program)
            if program in ("cd", "pushd") and arguments:
                self.cwd = self._resolve(arguments[-1])
            elif program in _SHELLS and len(arguments) > 1 and nesting:
                _Shell(self.access, self.cwd, self.variables).run(arguments[-1], nesting - 1)
            elif program == "apply_patch":
                self._note(self.access.edits, patched_paths(script, self.cwd))
            elif program in _CHANGERS or (program in ("sed", "perl") and any(map(_IN_PLACE.match, arguments))):
                self._note(self.access.edits, arguments)
            elif program == "cp":
                self._note(self.access.edits, arguments[-1:])
            elif program in _PRINTERS and not command.outputs:
                self._note(self.access.reads, arguments)

    def _without_prefixes(self, words: list[str]) -> list[str]:
        for index, word in enumerate(words):
            if assignment := _ASSIGNMENT.fullmatch(word):
                self.variables[assignment[1]] = self._expand(assignment[2])[:4096]
            elif word not in _PREFIXES:
                return words[index:]
        return []

    def _note(self, found: list[str], words: list[str]) -> None:
        for path in map(self._resolve, words):
            if path.endswith("/SKILL.md") and not _UNKNOWABLE.search(path) and path not in found:
                found.append(path)

    def _expand(self, word: str) -> str:
        word = "$HOME" + word[1:] if word == "~" or word.startswith("~/") else word
        return _VARIABLE.sub(lambda variable: self.variables.get(variable[1], variable[0]), word)

    def _resolve(self, word: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, self._expand(word)))


def _commands(script: str) -> Iterator[_Command]:
    command, redirect, heredoc, position = _Command(), "", "", 0
    while token := _TOKEN.search(script, position):
        position = token.end()
        if token["word"]:
            if redirect in ("", ">", ">>", ">|", "1>", "1>>", "&>"):
                (command.outputs if redirect else command.words).append(_QUOTED.sub(_unquote, token["word"]))
        elif token["heredoc"]:
            heredoc = token["heredoc"]
        elif token["end"]:
            yield command
            command = _Command()
            if heredoc and token["end"] == "\n":
                closing = re.compile(rf"^\t*{heredoc}$", re.MULTILINE).search(script, position)
                position, heredoc = closing.end() if closing else len(script), ""
        redirect = token["redirect"] or ""
    yield command


def _unquote(quoted: re.Match[str]) -> str:
    return _ESCAPED.sub(r"\1", quoted[2]) if quoted[2] else quoted[1] or quoted[3] or ""
