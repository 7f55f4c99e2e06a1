"""The known shapes of secrets.

Every pattern must take linear time: a run that can be long is possessive, and either ends the match or stops
at a character that the pattern's own opening holds. The group `secret`, if any, is the part to remove.
"""

import re
from functools import cache

# A token may follow a letter or digit that only ends an escape: \n, %3D, \x20, \u003d or a colour code.
_STARTS = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[%x][0-9A-Fa-f]{2})|(?<=\\u00..)|(?<=[0-9\[]m))"
_ASSIGNED = r"""[\\"'\]]{0,9}+[ \t]{0,40}+(?:=>|[:=])[ \t]{0,40}+(?:b?[\\"'\[ ]{1,12}+)?+"""
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_AWS_NAME = "(?:(?i:secret_access_key)|[Ss]ecretAccessKey)"
_HEADER_NAME = "(?:[Aa]uthorization|AUTHORIZATION)"
_BASE64 = "[A-Za-z0-9+/=]"
_SCHEMES = "bearer|basic|token|bot|key|api-?key|negotiate|ntlm|oauth|ssws"
# What prose, source code and masked logs put where a credential would stand.
_NO_CREDENTIAL = r"(?!(?:[A-Z]?[a-z]{1,14}|[A-Z]++(?:_[A-Z]++){1,5}|[xX.]++)\.{0,3}+(?![\w.~+/=:-]))"
_NO_PORT = r"(?![0-9]{1,5}+[?#,;'])"
_NO_PASSWORD = r"(?!\[REDACTED:[a-z-]++\]@|(?:\*++|[xX]{3,}+|%s|\$[A-Z_]++|\$?\{[^@/\s]*\}|<[^@/\s]*>)@)"

# Where two overlap, the earlier one names the secret.
_SHAPES = {
    "private-key": (
        rf"-----BEGIN {_KEY_LABEL}(?:(?s:(?!-----(?:BEGIN|END) ).){{0,16384}}+-----END {_KEY_LABEL}"
        # Cut off before its end: every long run of base64 that follows, and a short last line.
        rf"|(?:(?s:(?!-----).){{0,80}}?{_BASE64}{{24,}}+)*+(?:\s++{_BASE64}++\s*+\Z)?)"
    ),
    "github-token": rf"gh[pour]_[A-Za-z0-9]{{36,}}+|{_STARTS}ghs_[\w.-]{{36,}}+|github_pat_\w{{82,}}+",
    "aws-access-key": rf"{_STARTS}A[KS]IA[A-Z0-9]{{16,}}+",
    "aws-secret-key": rf"{_AWS_NAME}{_ASSIGNED}(?P<secret>[A-Za-z0-9+/]{{40,}}+)",
    "anthropic-key": rf"{_STARTS}sk-ant-[\w-]{{20,}}+",
    "openrouter-key": rf"{_STARTS}sk-or-[\w-]{{20,}}+",
    "openai-key": (
        rf"{_STARTS}sk-(?:proj|svcacct|admin)-[\w-]{{20,}}+|sk-(?:(?!sk-)[\w-]){{0,200}}?T3BlbkFJ[\w-]*+"
    ),
    "google-api-key": rf"{_STARTS}AIza[\w-]{{35,}}+",
    "huggingface-token": rf"{_STARTS}hf_[A-Za-z0-9]{{34,}}+",
    "npm-token": r"npm_[A-Za-z0-9]{36,}+",
    "pypi-token": r"pypi-AgE[\w-]{20,}+",
    "gitlab-token": r"glpat-[\w-]{20,}+(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?",
    "slack-token": r"(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{9,}+|xox[bp]-[A-Za-z0-9-]{20,}+",
    "stripe-key": rf"{_STARTS}[sr]k_live_[A-Za-z0-9]{{16,}}+",
    "jwt": r"eyJ(?:(?!eyJ)[\w-])*+\.eyJ[\w-]{4,}+\.[\w-]*+",
    "signing-key": r"PRIVATE\+KEY\+[^\s+]{1,300}+\+[0-9a-f]{8}\+[A-Za-z0-9+/=]{20,}+",
    "url-password": (
        rf"""(?<=[A-Za-z0-9]):\\*+/\\*+/(?:\[REDACTED:[a-z-]++\]|[^\s/:"\[?#]*+):{_NO_PORT}{_NO_PASSWORD}"""
        r"""(?P<secret>[^\s/"]+)@[\w.-]*+"""
    ),
    "authorization": (
        rf"{_HEADER_NAME}{_ASSIGNED}"
        rf"(?:(?i:{_SCHEMES}) {{1,9}}+{_NO_CREDENTIAL}|(?=[\w.~+/=-]{{16}})(?=[A-Za-z_+/-]{{0,40}}+[0-9]))"
        r"(?P<secret>[\w.~+/=:-]{6,}+)"
    ),
}
RULES = tuple(_SHAPES)

# Every shape holds one of these, and still does when written as JSON. Each opens with literal text that is
# rare in ledgers, because that is what `re` searches for fastest.
HINTS = (
    r"_(?:(?<=gh[pours]_)|(?<=hf_)|(?<=npm_)|(?<=k_)live_|(?<=b_)pat_|(?i:(?<=secret_)access))",
    r"k-(?<=sk-)(?:ant|or|proj|svcacct|admin)-",
    r"x(?:ox.|app)-",
    r"glpat-",
    r"A(?:[KS]IA|Iza|gE|(?<=PRIVA)TE[ +]KEY|ccessKey|UTHORIZATION)",
    r"J(?:(?<=eyJ)|(?<=T3BlbkFJ))",
    r"z(?<=uthoriz)ation",
    r'/\\*+/[^\s/"@]*+@',
)

KEY_OPENS = "-----BEGIN PRIVATE KEY-----\n"
NAMES_CREDENTIAL = re.compile(rf"(?:{_HEADER_NAME}|{_AWS_NAME})\Z", re.ASCII)


@cache
def shapes() -> list[tuple[str, re.Pattern[str]]]:
    """Returns each rule with its pattern. They are compiled on first use, since most runs meet no hint."""
    return [(rule, re.compile(pattern, re.ASCII)) for rule, pattern in _SHAPES.items()]
