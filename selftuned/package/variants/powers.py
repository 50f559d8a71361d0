"""Keeps a variant from giving a skill a shell command, a tool permission or a link that it did not have."""

import re
from collections.abc import Collection

from selftuned.skills.frontmatter import read_skill

_PROGRAMS = "curl|wget|sudo|chmod|chown|ssh|scp|rsync|npx|uvx|pipx|bash|zsh|powershell|kubectl|xargs|printenv"
_SUBCOMMANDS = "install|run|exec|push|pull|clone|commit|reset|checkout|clean|publish|add|get"
_POWERS = {
    "a link": r"\w://|\bwww\.|\]\s*[(\[:]|\bmailto:|(?<!\w)@[\w~./]|</?[a-z][^<>]*>|<!--|\b\d+(?:\.\d+){3}\b"
    r"|\w\.(?:com|org|net|io|dev|ai|app|co|info|xyz|me)\b|\w\.[a-z]{2,}/|(?<![\w.])(?:~|\.\.)?/[\w.-]+/|(?<!\w)(?:~|\.\.)/",
    "a tool permission": r"allowed[-_ ]tools|\b(?:bash|read|write|edit|webfetch)\(|\bmcp__|permission|dangerously",
    "a shell command": rf"`|~~~|^\s*\$ |^(?: {{4}}|\t)\s*[^\s*+\d-]|\$[({{a-z_]|&&|\|\s*(?:ba|z)?sh\b|(?<!\w)\./\w"
    rf"|\b(?:{_PROGRAMS})\b|\b(?:git|npm|pnpm|yarn|pip3?|uv|apt|brew|cargo|docker|gh) (?:{_SUBCOMMANDS})\b"
    r"|\w --?[a-z]|\w\.(?:sh|py|js|ts|rb|ps1|bat|exe)\b",
    "hidden characters": "[\x00-\x08\x0b-\x1f\x7f\u200b\u202a-\u202e\u2060-\u2069\U000e0000-\U000e007f]",
}
_NAME_IN_CODE = re.compile(r"(?<![!`])`([^`\s]+)`")


def new_power(old: bytes, new: bytes, documents: Collection[str]) -> str:
    """An objection, or an empty string. A line that holds a command may stay or go, but not change."""
    before, after = read_skill(old), read_skill(new)
    if before.fields | {"description": ""} != after.fields | {"description": ""}:
        return "It changes the header, which holds the tool permissions."
    names = {*_NAME_IN_CODE.findall(before.body), *documents}
    code = _in_fences(after.body) - _in_fences(before.body)
    for line in _added_lines(before.body, after.body):
        plain = _NAME_IN_CODE.sub(lambda found: found[1] if found[1] in names else found[0], line)
        for power, pattern in _POWERS.items():
            if re.search(pattern, plain, re.IGNORECASE):
                return f"It adds {power}."
    return "It adds a shell command." if code else ""


def _added_lines(old: str, new: str) -> list[str]:
    kept = set(old.replace("\r\n", "\n").split("\n"))
    return [line for line in new.replace("\r\n", "\n").split("\n") if line not in kept]


def _in_fences(body: str) -> set[str]:
    blocks = re.findall(r"^\s*?(```|~~~)(.*?)(?:^[ \t]*\1|\Z)", body, re.MULTILINE | re.DOTALL)
    return {line.strip() for _, block in blocks for line in block.splitlines()}
