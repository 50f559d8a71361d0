"""Every command that the docs, the agent skill, the help, the dashboard or a message shows really exists."""

import ast
import re

import pytest

from selftuned.base.settings_file import setting_fields
from tests.cli.references import PAGES, REPOSITORY, root_command

ROOT = root_command()
_QUOTED = re.compile(r"`selftune\s([^`]+)`")
_ON_ITS_OWN_LINE = re.compile(r"^(?: {4,}|\s*\$ |\s*Example: )selftune ([a-z-].*)", re.MULTILINE)
_WHOLE_STRING = re.compile(r"selftune ([a-z-]+(?: [\w.-]+){0,2}(?: (?:--|[A-Z])[^`]*)?)(?<!\.)")  # longer is prose
_IN_CODE_BOX = re.compile(r"(?:command\(|command: |run: )[\"`]selftune ([^\"`]+)")
_PLACEHOLDER = re.compile(r"[A-Z…<$\"'].*|\.\.\.")


def fault(line):
    """What is wrong with the words after `selftune`."""
    command, words = ROOT, re.findall(r"\"[^\"]*\"|'[^']*'|\S+", re.split(r"\s(?:[#|<>]|&&|\s\s)", line)[0])
    if words[:2] in (["config", "set"], ["config", "get"], ["config", "unset"]) and words[2:]:
        return None if words[2] in setting_fields() or _PLACEHOLDER.fullmatch(words[2]) else f"no setting {words[2]}"
    while words:
        word = words.pop(0).strip("[]")
        options = {name: it for it in command.params for name in (*it.opts, *it.secondary_opts)}
        if word in options and word.startswith("-"):
            del words[: not options[word].is_flag]
        elif word.startswith("-") and word != "--help":
            return f"no option {word}"
        elif hasattr(command, "commands") and word != "--help":
            if _PLACEHOLDER.fullmatch(word):
                return None
            if not set(names := re.split(r"\\?\|", word)) <= set(command.commands):
                return f"no command {word}"
            command = command.commands[names[0]]
    return None


def in_text(text):
    fenced = "\n".join(re.findall(r"^```.*?^```", text, re.MULTILINE | re.DOTALL))
    return _QUOTED.findall(text) + _ON_ITS_OWN_LINE.findall(text + fenced.replace("\n", "\n    "))


def in_python(source):
    def strings(node):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "VALUE" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "skill_command":
            first = node.args[0]
            for choice in (first.body, first.orelse) if isinstance(first, ast.IfExp) else (first,):
                yield from (f"selftune {command} --skill NAME" for command in strings(choice))
        for child in ast.iter_child_nodes(node):
            if not (isinstance(node, ast.JoinedStr) and isinstance(child, ast.Constant)):
                yield from strings(child)

    found = []
    for text in strings(ast.parse(source)):
        found += in_text(text) + ([whole[1]] if (whole := _WHOLE_STRING.fullmatch(text)) else [])
    return found


def in_script(source):
    source = re.sub(r"\$\{[^}]*\}", "VALUE", source)
    return _QUOTED.findall("".join(re.findall(r'"[^"\n]*"', source))) + _IN_CODE_BOX.findall(source)


@pytest.mark.parametrize(
    ("pattern", "read"),
    [
        ("*.md", in_text),
        ("docs/**/*.md", in_text),
        ("deploy/skill/**/*.*", in_text),
        ("selftune_client/**/*.py", in_python),
        ("selftuned/**/*.py", in_python),
        ("selftuned/**/*.js", in_script),
    ],
)
def test_what_is_shown_exists(pattern, read):
    shown = [(path, line) for path in REPOSITORY.glob(pattern) for line in read(path.read_text())]
    assert shown or pattern == "*.md"
    assert [f"{path.name}: selftune {line}: {fault(line)}" for path, line in shown if fault(line)] == []


@pytest.mark.parametrize(
    "line", ["stat", "evolve undo", "run --loop", "evolve rollback --eval-set x", "config set a.b 1"]
)
def test_a_wrong_command_is_noticed(line):
    assert all(map(fault, [*in_text(f"Run `selftune {line}`."), *in_python(f"next_step(f'selftune {line}')")]))
    assert in_text(f"```\nselftune {line}\n```") == [line]


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_is_current(name):
    assert (REPOSITORY / name).read_text() == PAGES[name](), "Run `python -m tests.cli.references`."
