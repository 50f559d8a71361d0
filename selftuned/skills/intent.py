"""Tells a prompt that is about a skill's own file from one that wants the skill used."""

import re

_VERBS = (
    "read|open|show|print|cat|explain|summari[sz]e|review|check|audit|edit|fix|tidy|tighten|shorten|update|improve"
    "|rewrite|reword|rename|change|tweak|refactor|translate|delete|remove"
)
_HANDS_OVER = "use|using|with|via|through|by|per|following|and|then"
# In the plural they are a person's ("my coding skills"), unless the words just before say otherwise.
_A_SKILL = r"skill\b(?![ -](?:sets?|levels?|gaps?|trees?|matrix)\b)"
_A_SKILL += r"|(?:my|the|all|these|those|agent|installed)\s+skills\b(?=\s*(?:[.,;?!]|$|in\s+[~./]))"
_ABOUT_THE_FILE = re.compile(
    rf"""\b(?:{_VERBS})\s+(?:(?!(?:{_HANDS_OVER})\b)[^\s,.;]+\s+){{0,5}}(?:{_A_SKILL}|\S*skill\.md)
        (?!\s*,?\s*(?:and|then)\s+(?:then\s+)?(?:use|follow|apply)\b)
      | \bskill(?:'s|’s)?\s+(?:file|description|wording|frontmatter|header|text)\b
      | \bwhat(?:'s|\s+is|\s+does)\s+(?:\S+\s+){{0,3}}skill(?:\.md)?\b""",
    re.IGNORECASE | re.VERBOSE,
)
_LOOKED_AT = 2000


def is_about_skill_file(prompt: str) -> bool:
    start = prompt[:_LOOKED_AT]
    return "skill" in start.lower() and bool(_ABOUT_THE_FILE.search(start))
