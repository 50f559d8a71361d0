"""Recognises the prompts that are not requests of their own: corrections, and follow-ups such as "continue"."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

_LOOKED_AT = 600
_QUOTED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*|[\"“][^\"”\n]*\s[^\"”\n]*\s[^\"”\n]*[\"”]", re.DOTALL | re.MULTILINE)
_WORTH_READING = re.compile(r"skill|\bus(?:e|ed|ing)\b|invok|load|trigger|fire|技能|スキル")

# After a `weak` verb, a name counts only if it is marked as a skill's: "run deploy" may mean a script.
_USE = r"(?:(?:us|load|invok|trigger)(?:e|ed|ing)?|(?P<weak>run|ran|call(?:ed)?|follow(?:ed)?))"
_AFTER = r"(?:for|to|on|here|there|instead|when|like|again|this time|at all|then|though|please|i)\b"
_STOP = r"\s*(?:[.,;:!?)]|$)"
_OWNER = r"(?:(?:any of |one of )?(?:the|my|your|our|a|any|that|this) )?"
_TARGET = (
    rf"{_OWNER}(?:(?:right |relevant |proper )?(?P<any>skills?)\b"
    rf"(?={_STOP}| (?:{_AFTER}|did|was|never|should|fire|trigger|load))"
    r"|(?P<before>skill )?[`'\"]?(?P<mark>[/$])?(?P<name>[\w:-]+(?: (?!skill)[\w-]+){0,2}?(?=[`'\"]? skill\b)|[\w:-]+)"
    r"[`'\"]?(?P<after> skill\b)?)"
)
_YOU = r"(?:^|[.,;:!?] ?|\byou )"
_ADVERB = r"(?:(?:just|even|ever|really|actually) )?"
_DID_YOU_NOT = r"(?:(?:did|have|are|were|wo|would)n'?t you|(?:did|have|are) you not)"
_FIRE = r"(?:fire|trigger|load|activate|kick in|get used|used|triggered|loaded)\b"
_REFERS_BACK = r" (?:instead|for (?:that|this|it)|on (?:that|this|it)|here|this time)"
_CLAUSE_ENDS = re.compile(rf"[`'\"]?(?:{_STOP}| {_AFTER})")

Kind = Literal["missed", "unwanted", "asked", "barred"]

_FORMS: list[tuple[Kind, str]] = [
    ("unwanted", rf"{_YOU}(?:shouldn'?t|should not|should never)(?: have|'ve)? {_USE} {_TARGET}"),
    ("unwanted", rf"\bwhy (?:did|would|are|do) you (?:keep )?{_USE} {_TARGET}"),
    ("unwanted", rf"(?:^|[.,;:!?] ?|\b(?:please|no|but|and) )(?:don'?t|do not|never|stop|no need to) {_USE} {_TARGET}"),
    ("unwanted", rf"\bi (?:didn'?t|did not|never) (?:ask(?:ed)? for|want|ask(?:ed)? you to use) {_TARGET}"),
    ("missed", rf"\bwhy {_DID_YOU_NOT} {_ADVERB}{_USE} {_TARGET}"),
    ("missed", rf"\bwhy (?:don'?t you|do you never|not) {_ADVERB}{_USE} {_TARGET}(?=(?:{_REFERS_BACK})?{_STOP})"),
    ("missed", rf"{_YOU}(?:really )?(?:should|could)(?: have|'ve| of) {_ADVERB}{_USE} {_TARGET}"),
    ("missed", rf"{_YOU}(?:forgot to|failed to|didn'?t|did not|were supposed to) {_USE} {_TARGET}"),
    ("missed", rf"\byou (?:forgot|ignored|skipped|missed)(?: about)? (?P<weak>){_TARGET}"),
    ("missed", rf"\bwhy (?:did|was|does|is)n'?t {_TARGET} {_FIRE}"),
    ("missed", rf"(?:^|[.,;:!?] ?)(?P<weak>){_TARGET} (?:didn'?t|did not|never|wasn'?t|should have) {_FIRE}"),
    ("missed", rf"\b(?:next time|i told you to),? {_USE} {_TARGET}"),
    ("missed", rf"^(?:no|nope|wait)\W+(?:please )?{_USE} {_TARGET}(?={_STOP})"),
    ("missed", rf"^(?:\w+\W+){{0,2}}?{_USE} {_TARGET}{_REFERS_BACK}{_STOP}"),
    ("missed", rf"\b(?:redo(?: it| that| this)?|(?:do it|try) again),? (?:with|using) {_TARGET}{_STOP}"),
    ("missed", r"(?:为什么|为啥|怎么)(?:你)?(?:没有?|不)(?:使?用|调用) ?(?P<name>[a-z0-9:-]+)? ?(?P<after>技能|skill)"),
    ("missed", r"(?:なぜ|なんで|どうして) ?(?P<name>[a-z0-9:-]+)? ?(?P<after>スキル)を使(?:わな|ってくれな)"),
    ("barred", rf"\bwithout (?:{_USE} )?{_TARGET}"),
    ("asked", rf"^(?:(?:please|now|ok|okay)\W+)?{_USE} {_TARGET}(?:,? please)?\W*$"),
]

_FILLER = """
    a again agreed ahead all alright and approved awesome both can carry continue cool correct do done exactly fine
    first for go going good got great hmm it just keep last let lets lgtm looks me more next nice no nope now ok okay on
    one option perfect please proceed resume retry right s same second so sounds step stop sure thank thanks that the
    then third this thx to too try undo wait work worked works y yeah yep yes you
    继续 好 好的 可以 是 是的 谢谢 请继续 はい 続けて 続けてください お願いします ありがとう 네 계속
    oui merci continuez si sí gracias sigue continúa ja danke weiter да продолжай спасибо
"""
_FILLER_WORDS = frozenset(_FILLER.split())
_LONGEST_FOLLOW_UP = 80
_LONGEST_REFUSAL = 12  # words; past them, "don't use X" comes with a request of its own
_REFUSAL = re.compile(r"\b(?:don'?t|do not|no need)\b")
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Correction:
    """`asked` is a bare "use X", perhaps the work's next step. `barred` rules a skill out for a new request."""

    kind: Kind
    skill_id: int | None  # None: it speaks of skills and names none


def is_follow_up(prompt: str) -> bool:
    return len(prompt) <= _LONGEST_FOLLOW_UP and _FILLER_WORDS.issuperset(_WORD.findall(prompt.casefold()))


def read_correction(prompt: str, names: Mapping[str, int]) -> Correction | None:
    """`names` are in lower case. "Forgot to use sudo" names no skill, so it is no correction."""
    start = prompt[:_LOOKED_AT].lower()
    if not _WORTH_READING.search(start):
        return None
    said = " ".join(_QUOTED.sub(" ", start).replace("’", "'").replace("\n", ". ").split())
    for kind, form in _FORMS:
        for found in re.finditer(form, said):
            parts = found.groupdict()
            looks_ahead = kind == "unwanted" and said.count(" ") > _LONGEST_REFUSAL and _REFUSAL.search(found[0])
            meant: Kind = "barred" if looks_ahead else kind
            if not parts["name"]:
                return Correction(meant, None)
            is_marked = any(parts.get(part) for part in ("mark", "before", "after"))
            stands_alone = (
                parts.get("weak") is None and kind != "barred" and _CLAUSE_ENDS.match(said, found.end("name"))
            )
            skill_id = names.get(parts["name"].replace(" ", "-"), names.get(parts["name"]))
            if skill_id is not None and (is_marked or stands_alone):
                return Correction(meant, skill_id)
    return None
