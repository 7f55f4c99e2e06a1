"""Replace the parts of one line that change from run to run, and keep those that name the fault."""

import re
from functools import cache

TEXT_LIMIT = 200

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

_EXTENSIONS = (
    "py|js|mjs|cjs|jsx|ts|tsx|go|rs|rb|java|kt|scala|c|cc|cpp|h|hpp|cs|php|sh|ps1|bat|exe"
    "|json|jsonl|csv|txt|log|md|xml|html|yaml|yml|toml"
)

_SINGLE_QUOTED = r"'(?:[^'\\]|\\.|'(?=[a-z]))*+'"

# Searching for a closer from every opener that has none would take quadratic time. So such an opener is
# swapped for a control character, of which the line has no others, while the pattern runs.
_PAIRS = (("\u2018", "\u2019", "\x01"), ("\u201c", "\u201d", "\x02"), ("[", "]", "\x03"))

# Every branch starts at the edge of a word, so most positions are refused by one lookbehind.
# No branch may tell one digit from another: the cache in classifier.py relies on that.
_VOLATILE = re.compile(
    rf"""(?<![A-Za-z0-9])(?![A-Za-z]++[ ,)](?![0-9=:]|code|status))(?:
        (?=['"`\u2018\u201c])(?:
            (?P<field> ['"](?:message|type|code|status)['"]:[ ]?
                       (?:'[^']*+'|"[^"]*+") )
          | (?P<quoted> {_SINGLE_QUOTED} | "(?:[^"\\]|\\.)*+(?:"|\\?$) | `[^`']*+[`']
                      | \u2018[^\u2019]*+\u2019 | \u201c[^\u201d]*+\u201d )
          | (?P<unclosed> '.*+ ))
      | (?P<url> [a-z]{{2,12}}+://[^\s'"<>)]*[^\s'"<>).,:;] )
      | (?P<path> (?<![\w.@+~/\\<-]) (?:
              (?:[A-Za-z]:[\\/](?:Program\ Files(?:\ \(x[0-9]{{2}}\))?)?
                | \\\\ | (?:~|\.\.?)?/(?=[\w.]) | \.\.?\\)
              [^\s'"`:,;()\[\]<>\x03]*+
            | (?:[\w.@+-]++[/\\])++ [\w@+-]++ (?:\.[A-Za-z]\w*+)++ (?![/-])
            | [\w-]++ (?:\.(?:test|spec))? \.(?:{_EXTENSIONS}) (?![\w/-]|\.\w|\([^0-9])
          ) (?: (?::[0-9]++)++ | \([0-9]++,[0-9]++\) | (?:::[\w.]++)++ (?:\[[^\]]*+\])? )? )
      | (?P<kept> (?i:errno|winerror|error|code|status|signal|http(?:/[0-9.]++)?|exit)
                  :?[ =] -?[0-9]{{1,5}}+ (?![\w-]|\.[0-9])
                | [0-9]{{3}} (?=[ ](?:Too\ Many|Payment\ Req|Client\ Error|Server\ Error|Not\ Found))
                | (?i:utf-[0-9]{{1,2}}+)
                | [A-Za-z][\w+-]{{0,40}}+ (?=:[ ](?:command[ ])?not[ ]found) )
      | (?=[A-Za-z]*+[0-9]|[a-fA-F]{{8}}-)(?:
            (?P<time> [0-9]{{4}}[-/][0-9]{{2}}[-/][0-9]{{2}} (?:[T ][0-9:]{{5,8}}(?:[.,][0-9]++)?)?
                      (?:Z|[+-][0-9]{{2}}:?[0-9]{{2}})?
                    | [0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}}(?:\.[0-9]++)? )
          | (?P<id> [0-9]x(?=[0-9]{{4}}|[0-9]*+[a-fA-F])[0-9a-fA-F]++
                  | [0-9a-fA-F]{{8}}(?:-[0-9a-fA-F]{{4}}){{3}}-[0-9a-fA-F]{{12}}
                  | [0-9a-f]{{8,10}}+-[a-z0-9]{{5}}(?![A-Za-z0-9])
                  | (?=[0-9]*+[a-f]) [0-9a-f]{{6,}}+ (?![A-Za-z0-9])
                  | (?<=[A-Za-z][_-]) [0-9]{{6,}}+ (?![A-Za-z0-9])
                  | (?=(?:[A-Za-z]*+[0-9]++[A-Za-z]){{2}}) [A-Za-z0-9]{{16,}}+ )
          | (?P<n> [0-9]++ (?:(?:[.,]|[eE][+-]?|[hm])[0-9]++)*+ ))
      | (?P<negative> (?<![\w)\]>-]) -[0-9]++ (?:(?:[.,]|[eE][+-]?)[0-9]++)*+ )
      | (?P<temporary> tmp[a-z0-9_]{{8}} (?!\w) )
    )""",
    re.VERBOSE | re.ASCII,
)
_PLACEHOLDERS = {
    "url": "<url>",
    "path": "<path>",
    "time": "<time>",
    "id": "<id>",
    "temporary": "<id>",
    "n": "<n>",
    "negative": "<n>",
}

# A quoted word is a name, and is kept, beside these phrases. Elsewhere it is a value.
_BEFORE_A_NAME = (
    "module named ",
    "find module ",
    "find package ",
    "find name ",
    "find value ",
    "find function ",
    "import name ",
    "no attribute ",
    "of type ",
    "local variable ",
    "undefined variable ",
    "undefined method ",
    "undefined reference to ",
    "undeclared identifier ",
    "keyword argument ",
    "exec: ",
    "(reading ",
)
_AFTER_A_NAME = (" is not defined", " is not recognized", " object ", " undeclared", " was not declared")
_NAME = re.compile(r"[\w@][\w@./+-]{0,79}", re.ASCII)

_RUN_OF_VALUES = re.compile(r"(<n>|'…')(?:, ?(?:<n>|'…'))++")
_LIST_OF_VALUES = re.compile(r"\[(?:<n>|'…')(?:, …)?\]")

# A memory address between these neighbours is always masked whole, however it is spelt.
_ADDRESS = re.compile(r" 0x[0-9a-f]{4,}+(?![^ \n>,)])")


def mask(line: str) -> str:
    """Returns the line with its volatile parts replaced, printable and cut to TEXT_LIMIT characters."""
    if not (line.isascii() and line.isprintable()):
        line = _SURROGATE.sub("\ufffd", _UNPRINTABLE.sub(" ", line))
    text = _with_placeholders(" ".join(line.split()))
    if "[" in text or "{" in text:
        text = _LIST_OF_VALUES.sub("[…]", _RUN_OF_VALUES.sub(r"\1, …", text))
    return shorten(text)


def zero_addresses(lines: str) -> str:
    """Returns the lines with each memory address made 0x0000, which masks the same and caches better."""
    return _ADDRESS.sub(" 0x0000", lines) if "0x" in lines else lines


def shorten(text: str) -> str:
    return text if len(text) <= TEXT_LIMIT else text[: TEXT_LIMIT - 1].rstrip() + "…"


def _with_placeholders(text: str) -> str:
    for opener, closer, stand_in in _PAIRS:
        if opener in text and text.find(opener, closed := text.rfind(closer) + 1) >= 0:
            hidden = text[:closed] + text[closed:].replace(opener, stand_in)
            return _with_placeholders(hidden).replace(stand_in, opener)
    return _VOLATILE.sub(_replacement, text)


def _replacement(found: re.Match[str]) -> str:
    kind = found.lastgroup or ""
    if kind in _PLACEHOLDERS:
        return _PLACEHOLDERS[kind]
    if kind == "quoted":
        return found[0] if _is_name(found) else "'…'"
    if kind == "unclosed":
        return _after_unclosed_quote().sub(_replacement, found[0])
    if kind == "field":
        # An API's error body says what went wrong inside quotes.
        key, _, value = found[0].partition(":")
        return f"{key[1:-1]}: {_with_placeholders(value.strip()[1:-1])}"
    return found[0]


@cache
def _after_unclosed_quote() -> re.Pattern[str]:
    """Returns the pattern less single quotes: after an unclosed one, trying each takes quadratic time."""
    pattern = _VOLATILE.pattern.replace(_SINGLE_QUOTED, "(?!)").replace("(?P<unclosed>", "(?!)(?:")
    return re.compile(pattern, _VOLATILE.flags)


def _is_name(quoted: re.Match[str]) -> bool:
    line = quoted.string
    beside_phrase = line.endswith(_BEFORE_A_NAME, 0, quoted.start()) or line.startswith(
        _AFTER_A_NAME, quoted.end()
    )
    return beside_phrase and _NAME.fullmatch(quoted[0][1:-1]) is not None
