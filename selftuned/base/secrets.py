"""Masks secrets in text before it is stored, logged or sent."""

import re

MASK = "[secret]"

_TOKENS = re.compile(
    r"""
    -----BEGIN[A-Z ]{0,40}PRIVATE\ KEY[A-Z ]{0,10}-----.*?(?:-----END[A-Z ]{1,60}-----|\Z)
    | (?<![A-Za-z0-9_-])(?:
        sk-(?=[\w-]{0,200}\d)[\w-]{20,} | [srp]k_(?:live|test)_\w{16,} | whsec_\w{20,}
        | gh[pousr]_\w{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
        | xox[a-z]-[\w-]{10,} | xapp-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16}\b
        | AIza[\w-]{35} | ya29\.[\w-]{20,} | (?:hf|npm|gsk|xai|dop_v1|shpat|sthub)[_-][A-Za-z0-9]{30,}
        | pypi-[\w-]{50,} | SG\.[\w-]{16,}\.[\w-]{16,} | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*
    )
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_NAME = r"(?:pass(?:word|wd|phrase)|pwd|secret|token|credentials?|(?:api|access|secret|private|account)[_ -]?key)"
# What stands before the secret is kept, so that the prompt still reads as the request it was.
_INTRODUCED = re.compile(
    rf"""
    (?P<lead>
        ://[^\s/:@]{{0,100}}:(?=[^\s/]{{1,200}}@)
        | hooks\.slack\.com/services/
        | (?:bearer|authorization:\ basic)\ (?=[\w.~+/-]{{0,200}}[\d=])(?=\S{{12}})
        | {_NAME}["']?\ ?(?:=\ ?["']?|:\ ?["'])(?=[^\s"'=$<{{][^"'\n]{{3}})(?=\S{{4}}|(?<=["']))
        | {_NAME}(?::\ ?|\ is\ |\ )["']?(?=[^\s"']{{0,200}}\d)(?=[^\s"']{{0,200}}[a-z])(?=[^\s"']{{7}})
    )
    (?:(?<=")[^"\n]{{1,200}}(?=") | (?<=')[^'\n]{{1,200}}(?=') | (?<=:)[^\s/]{{1,200}}(?=@) | [^\s"']+)
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# Plain substring tests are many times faster than the patterns, and most text holds none of these.
_TOKEN_HINTS = ("_", "-", "AKIA", "ASIA", "AIza", "ya29.", "SG.", "eyJ")
_LEAD_HINTS = ("://", "bearer", "basic", "pass", "pwd", "secret", "token", "credential", "key")


def mask_secrets(text: str) -> str:
    if any(hint in text for hint in _TOKEN_HINTS):
        text = _TOKENS.sub(MASK, text)
    lowered = text.lower()
    if any(hint in lowered for hint in _LEAD_HINTS):
        text = _INTRODUCED.sub(rf"\g<lead>{MASK}", text)
    return text
