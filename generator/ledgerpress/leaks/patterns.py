"""The known shapes of secrets.

Every pattern must take linear time: a run that can be long is possessive, and either ends the match or stops
at a character that the pattern's own opening holds. The group `secret`, if any, is the part to remove.

A fingerprint is a digest of the whole match, and projects keep fingerprints in their settings. So a pattern
may come to match more texts, but must go on matching the same span of those that it matched before.
"""

import re
from functools import cache

# A token may follow a letter or digit that only ends an escape: \n, %3D, \x20, \u003d or a colour code.
_STARTS = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[%x][0-9A-Fa-f]{2})|(?<=\\u00..)|(?<=[0-9\[]m))"
_ASSIGNED = r"""[\\"'\]]{0,9}+[ \t]{0,40}+(?:=>|[:=])[ \t]{0,40}+(?:b?[\\"'\[ ]{1,12}+)?+"""
# The next item of a tuple, list or call: ('Authorization', b'VALUE').
_LISTED = r"""\\{0,8}+["'],(?:\s|\\{1,4}+n){0,40}+b?\\{0,8}+["']"""
# A `value` beside a `name`, as in HAR files, Kubernetes env lists and JUnit's properties.
_NAMED_VALUE = (
    r"""(?:</\w{1,9}+>)?+(?:[\s,"']|\\{1,8}+[nrt]?){1,60}+(?i:value)[\\"']{0,9}+ ?[:=][\\"' ]{0,12}+"""
    r"|</\w{1,9}+>\s{0,40}+<(?i:value)>"
)
_GIVEN = rf"(?:{_ASSIGNED}|{_LISTED}|{_NAMED_VALUE}|>\s{{0,40}}+)"
_ARGUMENT = r"""[ \t]{1,9}+[\\"']{0,9}+"""
_KEY_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_AWS_NAME = "(?:(?i:secret_access_key)|[Ss]ecretAccessKey|(?i:secret-access-key|aws[_.-]?secret[_.-]?key))"
_AWS_TOKEN_NAME = "(?i:aws[_.-]?se(?:ssion|curity)[_.-]?token|amz-security-token|(?-i:SessionToken))"
_HEADER_NAME = "(?:[Aa]uthorization|AUTHORIZATION)"
# Tokens of these kinds are places in a list or guards of a form, and open nothing.
_HARMLESS_TOKENS = ["page", "next", "continuation", "cursor", "sync", "csrf", "xsrf", "idempotency"]
_NOT_HARMLESS = "".join(rf"(?<!{kind}token)(?<!{kind}[_-]token)" for kind in _HARMLESS_TOKENS)
_KEY_NAME = (
    "api key|(?:api|secret|access|private|auth)[_-]?key|(?:openai|subscription|master|encryption)[_-]key"
)
_SECRET_NAME = rf"(?i:{_KEY_NAME}|token{_NOT_HARMLESS}|secret|passw(?:or)?d)"
_FLAG_OR_VARIABLE = rf"(?:(?<=-){_SECRET_NAME}|(?<=_)(?=[A-Z]{{3}}){_SECRET_NAME})"
# To a test, a "pass" is a verdict, so these count only in capitals or after the name of a service or a user.
_NOT_A_VERDICT = "".join(f"(?<!{word})" for word in ("_TO", "FIRST", "LAST", "TEST", "TESTS"))
_OWNERS = "db|database|sql|pg|postgres|redis|mongo|smtp|mail|ftp|ssh|proxy|auth|admin|root|user"
_PASS_NAME = rf"(?:(?<=[A-Z0-9]){_NOT_A_VERDICT}_(?:PASS|PWD)|(?i:(?:{_OWNERS})_(?:pass|pwd)))"
_COOKIE = r"""[\w.$%-]{1,80}+=(?:\\{0,8}+"[^\s"\\;,]++\\{0,8}+"|[^\s"'\\;,<]*+)"""
_NO_ATTRIBUTE = "(?!(?i:path|domain|expires|max-age|samesite)=)"
_VALUE = r"[\w.~+/=-]"
_PASSWORD = r"[\w.~+/=!@#$%^&*?-]"
_BASE64 = "[A-Za-z0-9+/=]"
_SCHEMES = "bearer|basic|token|bot|key|api-?key|negotiate|ntlm|oauth|ssws"
# What prose, source code and masked logs put where a credential would stand.
_NO_CREDENTIAL = r"(?!(?:[A-Z]?[a-z]{1,14}|[A-Z]++(?:_[A-Z]++){1,5}|[xX.]++)\.{0,3}+(?![\w.~+/=:-]))"
_NO_PORT = r"(?![0-9]{1,5}+[?#,;'])"
_NO_PASSWORD = (
    r"(?!\[REDACTED:[a-z-]++\]@"
    r"|(?:\*++|[xX]{3,}+|%s|(?i:pass(?:word)?)|\$[A-Z_]++|\$?\{[^@/\s]*\}|<[^@/\s]*>)@)"
)
# What follows the colon is no port, variable or Windows path. What follows the @ is a host, not a version.
_PASSWORD_WITH_SLASH = (
    r"""(?![0-9]{1,5}+\\*+/|(?i:port)\\*+/|[$<{%\\]|(?<=/[A-Za-z]:))(?:(?!:[\\/])[^\s"@]){1,128}+(?<!/)"""
    r"(?=@(?:[A-Za-z]|[0-9]{1,3}+(?:\.[0-9]{1,3}+){3}))(?!@v[0-9]|@latest)"
)

# Where two overlap, the earlier one names the secret.
_SHAPES = {
    "private-key": (
        rf"-----BEGIN {_KEY_LABEL}(?:(?s:(?!-----(?:BEGIN|END) ).){{0,16384}}+-----END {_KEY_LABEL}"
        # Cut off before its end: every long run of base64 that follows, and a short last line.
        rf"|(?:(?s:(?!-----).){{0,80}}?{_BASE64}{{24,}}+)*+(?:\s++{_BASE64}++\s*+\Z)?)"
    ),
    "github-token": rf"gh[pour]_[A-Za-z0-9]{{36,}}+|{_STARTS}ghs_[\w.-]{{36,}}+|github_pat_\w{{82,}}+",
    "aws-access-key": rf"{_STARTS}A[KS]IA[A-Z0-9]{{16,}}+",
    "aws-secret-key": rf"{_AWS_NAME}(?:{_GIVEN}|{_ARGUMENT})(?P<secret>[A-Za-z0-9+/]{{40,}}+)",
    "aws-session-token": rf"{_AWS_TOKEN_NAME}(?:{_GIVEN}|{_ARGUMENT})(?P<secret>[A-Za-z0-9+/=%]{{40,}}+)",
    "anthropic-key": rf"{_STARTS}sk-ant-[\w-]{{20,}}+",
    "openrouter-key": rf"{_STARTS}sk-or-[\w-]{{20,}}+",
    "openai-key": (
        rf"{_STARTS}sk-(?:proj|svcacct|admin)-[\w-]{{20,}}+|sk-(?:(?!sk-)[\w-]){{0,200}}?T3BlbkFJ[\w-]*+"
    ),
    "deepseek-key": rf"{_STARTS}sk-[0-9a-f]{{32}}(?![\w-])",
    "groq-key": rf"{_STARTS}gsk_[A-Za-z0-9]{{40,}}+",
    "xai-key": rf"{_STARTS}xai-[A-Za-z0-9]{{40,}}+",
    "langsmith-key": rf"lsv2_(?:pt|sk)_[A-Za-z0-9]{{32}}\w*+|{_STARTS}ls__[0-9a-f]{{32,}}+",
    "replicate-token": rf"{_STARTS}r8_[A-Za-z0-9]{{37,}}+",
    "docker-token": r"dckr_[po]at_[\w-]{20,}+",
    "google-oauth-token": rf"{_STARTS}ya29\.(?:[a-z]\.)?[\w-]{{20,}}+",
    "google-api-key": rf"{_STARTS}AIza[\w-]{{35,}}+",
    "huggingface-token": rf"{_STARTS}hf_[A-Za-z0-9]{{34,}}+",
    "npm-token": r"npm_[A-Za-z0-9]{36,}+",
    "pypi-token": r"pypi-AgE[\w-]{20,}+",
    "gitlab-token": r"glpat-[\w-]{20,}+(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?",
    "slack-token": r"(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{9,}+|xox[bp]-[A-Za-z0-9-]{20,}+",
    "slack-webhook": (
        r"hooks\.slack\.com\\*+/(?:services|workflows|triggers)(?:\\*+/[A-Z0-9]{1,20}+(?=\\*+/)){2,3}+\\*+/"
        r"(?P<secret>[A-Za-z0-9]{20,}+)"
    ),
    "stripe-key": rf"{_STARTS}[sr]k_live_[A-Za-z0-9]{{16,}}+",
    "jwt": r"eyJ(?:(?!eyJ)[\w-])*+\.eyJ[\w-]{4,}+\.[\w-]*+",
    "signing-key": r"PRIVATE\+KEY\+[^\s+]{1,300}+\+[0-9a-f]{8}\+[A-Za-z0-9+/=]{20,}+",
    "url-password": (
        rf"""(?<=[A-Za-z0-9]):\\*+/\\*+/(?:\[REDACTED:[a-z-]++\]|[^\s/:"\[?#]*+):{_NO_PORT}{_NO_PASSWORD}"""
        rf"""(?P<secret>[^\s/"]+|{_PASSWORD_WITH_SLASH})@(?!sha(?:256|512):)[\w.-]*+"""
    ),
    "url-token": (
        r"""(?<=[A-Za-z0-9]):\\*+/\\*+/(?P<secret>[\w.~%+=-]{16,}+)(?::[^\s/"@]*+)?+@(?![\w.]{0,40}sentry)"""
    ),
    "authorization": (
        rf"{_HEADER_NAME}{_GIVEN}"
        rf"(?:(?i:{_SCHEMES}) {{1,9}}+{_NO_CREDENTIAL}|(?=[\w.~+/=-]{{16}})(?=[A-Za-z_+/-]{{0,40}}+[0-9]))"
        r"(?P<secret>[\w.~+/=:-]{6,}+)"
    ),
    "bearer-token": rf"""(?:Bearer|(?<=b['"])Basic) {{1,9}}+(?P<secret>{_VALUE}{{16,}}+)""",
    "named-secret": (
        rf"(?:{_SECRET_NAME}{_GIVEN}|{_FLAG_OR_VARIABLE}{_ARGUMENT})"
        rf"(?P<secret>[\w.~+/-]{{16,}}+={{0,2}}+)(?![\w(@!#$%^*])"
    ),
    "named-password": (
        rf"(?:(?:(?i:passw(?:or)?d)|{_PASS_NAME}){_GIVEN}|(?:-password|_PASSWORD){_ARGUMENT})"
        rf"(?P<secret>(?!\$[A-Z_]{{3}})(?:(?!&\w{{1,30}}+=){_PASSWORD}){{10,}}+)(?!\()"
    ),
    "cookie": (
        rf"(?:(?i:cookie){_GIVEN}|--cookie{_ARGUMENT})(?P<secret>{_COOKIE}(?:; ?{_NO_ATTRIBUTE}{_COOKIE})*+)"
    ),
    "url-signature": (
        r"(?:(?<=[?&;])|(?<=\\u0026))(?i:(?:x-(?:amz|goog)-)?signature|sig)=(?P<secret>[\w%+/=~-]{20,}+)"
    ),
}
RULES = tuple(_SHAPES)
# These rules know a secret only by where it stands, so the value must also look random.
NEEDS_RANDOM_VALUE = frozenset(
    ("url-token", "bearer-token", "named-secret", "named-password", "url-signature")
)

# Every shape holds one of these, and still does when written as JSON. Each opens with literal text that is
# rare in ledgers, because that is what `re` searches for fastest.
HINTS = (
    # Underscores are common, so the first lookbehind turns most of them away at once.
    r"_(?<=[hprsvlkaeE][pourstTfmk28]_)"
    r"(?:(?<=gh[pours]_|npm_|gsk_|sv2_|ckr_)|(?<=hf_|r8_)|(?<=k_)live_|(?<=b_pat_)|(?<=ls_)_"
    r"|(?i:(?<=secret_)access))",
    r"k-(?<=sk-)(?:(?:ant|or|proj|svcacct|admin)-|[0-9a-f]{32})",
    r"x(?:ox.|app|ai)-",
    r"glpat-",
    r"ks\.slack",
    r"A(?:[KS]IA|Iza|gE|(?<=PRIVA)TE[ +]KEY|ccessKey|UTHORIZATION)",
    r"B(?:earer|asic) ",
    r"J(?:(?<=eyJ)|(?<=T3BlbkFJ))",
    r"ya29\.",
    r"z(?<=uthoriz)ation",
    r'/\\*+/(?:[^\s/"@]*+@|[^\s/"@:]*+:(?:(?!:[\\/])[^\s"@]){1,256}+@)',
)
# These are searched for in lower case. A name is a hint only if something like a value follows it.
_THEN_A_VALUE = r"""(?![a-z0-9_])(?:[\s\\"'\]\[:=>,<]|(?<=\\)[nrt]|/\w{1,9}+>|value|b(?=[\\"'])){1,200}+"""
LOWER_CASE_HINTS = (
    rf"ke[ny](?![a-z0-9_])(?:(?<=oken|[isteh_.-]key)|(?<=api key)){_THEN_A_VALUE}[^\s\"',]{{16}}",
    rf"w(?<=passw)(?:or)?d{_THEN_A_VALUE}[^\s\"',]{{10}}",
    rf"secret{_THEN_A_VALUE}[^\s\"',]{{16}}",
    rf"_p(?:ass|wd)(?<!_to_pass){_THEN_A_VALUE}[^\s\"',]{{10}}",
    rf"cookie{_THEN_A_VALUE}",
    r"g(?<=sig)(?:nature)?=",
)

KEY_OPENS = "-----BEGIN PRIVATE KEY-----\n"


@cache
def credential_name() -> re.Pattern[str]:
    """Returns the pattern of a text that ends in the name of a credential."""
    return re.compile(rf"(?:{_HEADER_NAME}|{_AWS_NAME}|{_SECRET_NAME}|{_PASS_NAME}|(?i:cookie))\Z", re.ASCII)


@cache
def shapes() -> list[tuple[str, re.Pattern[str]]]:
    """Returns each rule with its pattern. They are compiled on first use, since most runs meet no hint."""
    return [(rule, re.compile(pattern, re.ASCII)) for rule, pattern in _SHAPES.items()]
