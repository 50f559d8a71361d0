"""The four ways in which a prompt can stand to a skill."""

import re
from functools import lru_cache
from typing import Literal

PromptType = Literal["explicit", "implicit", "contextual", "negative"]

_LOOKED_AT = 2000
_LONG_WORDS, _LONG_UNSPACED = 22, 40
_UNSPACED = re.compile("[\u0e00-\u0eff\u3041-\u30ff\u3400-\u9fff]")
_CIRCUMSTANCES = re.compile(
    r"""\b(?:q[1-4]|20\d\d|(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|tonight|yesterday|deadline
        |(?:next|last|this)\ (?:week|month|quarter|year|sprint)
        |(?:my|our|the)\ (?:\w+\ )?(?:boss|manager|team|client|customer|board|meeting|investor|colleague|conference)s?
        |because)\b
      | \w[.!?]\s+\w+\s+\w+\s+\w""",
    re.IGNORECASE | re.VERBOSE,
)


def classify(prompt: str, skill_name: str, needed: bool) -> PromptType:
    """Explicit names the skill, implicit states the task, and contextual has the task among its circumstances."""
    if not needed:
        return "negative"
    start = prompt[:_LOOKED_AT]
    if names_skill(start, skill_name):
        return "explicit"
    is_long = len(start.split()) > _LONG_WORDS or len(_UNSPACED.findall(start)) > _LONG_UNSPACED
    return "contextual" if is_long or _CIRCUMSTANCES.search(start) else "implicit"


def names_skill(prompt: str, skill_name: str) -> bool:
    """Many skills are named with an ordinary word, so "merge the pdf files" does not name the skill `pdf`."""
    bare = skill_name.rpartition(":")[2].casefold()
    start = prompt[:_LOOKED_AT].casefold()
    return bool(bare) and bare[:3].partition("-")[0] in start and bool(_mention(bare).search(start))


@lru_cache(maxsize=1024)
def _mention(bare: str) -> re.Pattern[str]:
    exact = re.escape(bare)
    loose = "[-_ ]".join(map(re.escape, re.split("[-_ ]", bare)))
    forms = [
        rf"(?:^|\s)[/$](?:[\w-]+:)?{exact}(?![\w/-]|\.\w)",
        rf"(?<![a-z0-9-]){loose}[`'\"]?\s*(?:skill\b|技能|スキル)",
        rf"\bskill:?\s+[`'\"]?{loose}(?![\w-])",
    ]
    if "-" in bare:
        forms.append(rf"(?<![\w/.-]){exact}(?![\w/-]|\.\w)")
    return re.compile("|".join(forms))
