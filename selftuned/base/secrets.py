"""Masks secrets in text before it is stored, logged or sent. What stands around one is kept."""

import re

MASK = "[secret]"

_TOKENS = re.compile(
    r"""
    -----BEGIN[A-Z ]{0,40}PRIVATE\ KEY[A-Z ]{0,10}-----(?=[^-]{0,200}?[\w+/]{20}|\s*\n|\\n)
        .*?(?:-----END[A-Z ]{1,60}-----|\Z)
    | (?<![A-Za-z0-9_-])(?:
        sk-(?=[\w-]{0,200}\d)[\w-]{20,} | [srp]k_(?:live|test)_\w{16,} | whsec_\w{20,}
        | gh[pousr]_\w{30,} | github_pat_\w{30,} | (?:glpat-|GOCSPX-|dckr_pat_|sb_secret_|AGE-SECRET-KEY-)[\w-]{20,}
        | xox[a-z]-[\w-]{10,} | xapp-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35} | ya29\.[\w-]{20,}
        | (?:hf|npm|gsk|xai|dop_v1|shpat|sthub|lin_api|ntn|sbp|pplx|r8)[_-][A-Za-z0-9]{30,}
        | pypi-[\w-]{50,} | SG\.[\w-]{16,}\.[\w-]{16,} | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*
    )
    | :AA(?<=\d{8}:AA)[\w-]{33}
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
# Places that hold nothing but a secret.
_SLOTS = re.compile(
    r"""
    (?P<in_url> ://[^\s/:@]{0,100}: | ://(?=\w{20,200}@) ) [^\s/]{1,200}(?=@)
    | (?P<lead>
        hooks\.slack\.com/services/ | discord(?:app)?\.com/api/webhooks/
        | curl\ [^\n]{0,200}?(?<!\S)(?:-u|--user)\ ["']?[^\s:]{1,100}:
        | (?:mysql|mariadb)[^\n;|&]{0,200}?\ -p["']? | sshpass\ -p\ ?["']? | --password\ ["']?(?!-)
    ) (?![$<{])[^\s"']+
    | (?P<header> ookie:\ (?=[\w.-]{1,100}=) ) [^\n"']+
    """,
    re.VERBOSE | re.ASCII,
)
# A name that a secret may follow. The value decides.
_NAMED = re.compile(
    r"""
    (?: (?P<password> pass(?:word|wd|phrase) | pwd | _pass )
      | (?P<strong> secret | token | (?:api|access|secret|private|account)[_ -]?key )
      | key(?:[_-](?:base|data))? | credentials? | auth(?:orization(?::\ basic)?)? | bearer | sig(?:nature)? )
    (?: [\\"'*`]{0,3} [ \t]{0,20} (?P<sign> :=|=>|=(?!=)|: ) | (?P<tag> > ) | \ is:? | (?=\ ) )
    \*{0,2} \s{0,20} \\?(?P<quote> ["'`] )?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_BARE = re.compile(r"""(?:(?!&\w{1,30}=|</)[^\s"'`])+""")
_QUOTED = {quote: re.compile(rf"[^{quote}\n]+?(?=\\?{quote})") for quote in "\"'`"}
_JUDGED = 200  # characters of a value
_CODE = re.compile(
    r"""[$<{\[(=] | [\w.?]+[(\[](?:$|[\w.]*[)\],]) | [~.]{0,2}/[a-z][\w.-]*/
    | (?: (?:[A-Za-z_.]+\.[A-Za-z_]*|api_?)? (?i:password|token|key|secret)
        | await | null | None | [Tt]rue | [Ff]alse | undefined | string ) [,;)]*$""",
    re.VERBOSE | re.ASCII,
)
_DIGIT_TURNS = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_CASE_TURNS = re.compile(r"[a-z][A-Z]")
# Plain substring tests are many times faster than the patterns, and most text holds none of these.
_TOKEN_HINTS = ("_", "-", "AKIA", "ASIA", "AIza", "ya29.", "SG.", "eyJ", ":AA")
_SLOT_HINTS = ("://", ".com/", "-p", "-u", "ookie: ")
_NAME_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "auth", "bearer", "sig")


def mask_secrets(text: str) -> str:
    if any(hint in text for hint in _TOKEN_HINTS):
        text = _TOKENS.sub(MASK, text)
    if any(hint in text for hint in _SLOT_HINTS):
        text = _SLOTS.sub(rf"\g<in_url>\g<lead>\g<header>{MASK}", text)
    lowered = text.lower()
    return _mask_named(text) if any(hint in lowered for hint in _NAME_HINTS) else text


def _mask_named(text: str) -> str:
    pieces, done = [], 0
    for name in _NAMED.finditer(text):
        start = name.end()
        if start <= done:
            continue
        quoted = name["quote"] and _QUOTED[name["quote"]].match(text, start, start + _JUDGED)
        value = quoted or _BARE.match(text, start, start + _JUDGED)
        if value and _is_secret(name, value[0], bool(quoted)):
            pieces += [text[done:start], MASK]
            done = (quoted or _BARE.match(text, start) or value).end()
    return "".join([*pieces, text[done:]])


def _is_secret(name: re.Match[str], value: str, quoted: bool) -> bool:
    """The weaker the name and the looser its tie to the value, the more the value must look like one."""
    if len(value) < 4 or (value.startswith((MASK, "$", "<", "{")) if quoted else _CODE.match(value)):
        return False
    if _looks_random(value):
        return True
    is_mixed = len(value) >= 7 and any(map(str.isdigit, value))
    if name["password"]:
        is_variable = name["password"].isupper() or name["password"].startswith("_")
        in_settings = name["sign"] and (name["sign"] != ":" or quoted or is_variable)
        return bool(in_settings or name["tag"]) or is_mixed
    if name["strong"] and name["sign"]:
        return not value.rstrip(",;)").isdigit() and (name["sign"] != ":" or quoted or is_mixed)
    return bool(name["strong"]) and is_mixed and value.rstrip(".,").isalnum() and bool(_DIGIT_TURNS.search(value))


def _looks_random(value: str) -> bool:
    turns = len(_DIGIT_TURNS.findall(value))
    return len(value) >= 16 and " " not in value and (turns >= 4 or 6 * len(_CASE_TURNS.findall(value)) > len(value))
