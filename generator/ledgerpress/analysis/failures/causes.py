"""The built-in rules, in order. Each reads a masked signature, so a quoted value never decides a cause."""

import re
from typing import NamedTuple

from ledgerpress.analysis.failures.signatures import BARE_DIFF
from ledgerpress.analysis.failures.traces import EXCEPTION, Origin
from ledgerpress.model.rules import Blame

NO_OUTPUT = "(no output)"

_ANYWHERE = frozenset(Origin)
_RAISED = frozenset({Origin.RAISED_IN_CHECK, Origin.RAISED_IN_CHECKS_PARSER, Origin.RAISED_ELSEWHERE})
_PRINTED = _ANYWHERE - _RAISED


class BuiltInRule(NamedTuple):
    id: str
    cause: str
    blame: Blame
    description: str
    pattern: str = ""
    origins: frozenset[Origin] = _ANYWHERE


_LABEL = r"^(?:(?:[Ee]rror|ERROR|[Ff]atal|<path>): )*"
_VERDICT = r"^(?:\[FAIL(?:ED)?\] |(?i:(?:(?:check|test|verification|validation) )?fail(?:ed|ure)?): )"
_BAD_JSON = (
    r"^[\w.]*Json(?:Parse|Syntax)Exception|^[\w.]*JSONDecodeError|^SyntaxError: .*\bJSON\b|"
    rf"{_LABEL}(?i:json (?:decode|decoding|parse) error|"
    r"(?:could not|couldn't|cannot|failed to|unable to) (?:parse|decode) (?:the )?(?:json )?(?:output|stdout))"
)

# An assertion may quote any other error, so the rules for assertions come before all that excuse the task.
BUILT_IN_RULES = (
    BuiltInRule(
        "no-output",
        "no output",
        "unknown",
        "The output is empty, or holds only white space, colour codes or the exit code.",
        f"^{re.escape(NO_OUTPUT)}$",
    ),
    BuiltInRule(
        "assertion",
        "assertion",
        "task",
        "The signature is an assertion error, opens with “assert”, “expect” or “expected”, "
        "or is a test framework's failed expect(), check_eq() or the like.",
        rf"{_LABEL}(?:[\w.$]*(?:Assertion\w*|ComparisonFailure|TestFailedException|ExpectationNotMet\w*)\b"
        r"|(?i:assert(?:ion)?\b|expect\(|expected\b(?! (?:'…'|expression|identifier|declaration)(?! ?,? ?(?:but|got|to))))"
        r"|(?i:check|require|assert|expect)(?:_[A-Za-z]{2,5})?\(|Timed out \S+ waiting for expect\()"
        r"|\bAssertion '…' failed",
    ),
    BuiltInRule(
        "test-report",
        "assertion",
        "task",
        "The signature is a message that a Go test reported from a line of its _test.go file.",
        origins=frozenset({Origin.TEST_REPORT}),
    ),
    BuiltInRule(
        "reported-failure",
        "assertion",
        "task",
        "The signature opens with a verdict such as “FAIL:” or “Verification failed:”, "
        "and what follows does not open with a timeout or an exception's name.",
        rf"{_VERDICT}(?![Tt]ime(?:d )?out\b|(?!Assert){EXCEPTION}:)",
    ),
    BuiltInRule(
        "output-mismatch",
        "assertion",
        "task",
        "The signature says that a regex or pattern was not found or did not match, "
        "or the output holds a diff and no complaint.",
        rf"{_LABEL}(?i:regexp?|pattern)(?: '…')? (?:not found|did not match|does not match)"
        rf"|^{re.escape(BARE_DIFF)}$",
        _PRINTED,
    ),
    BuiltInRule(
        "missing-module",
        "missing dependency",
        "environment",
        "Python, Node, Go, Ruby, the JVM or the dynamic linker says that a module, package, class "
        "or shared library cannot be found.",
        rf"^ModuleNotFoundError\b|(?:{_LABEL}|^ImportError: |python[0-9.]*: )No module named "
        r"|[Cc]annot find (?:module|package) ['\"](?!…)|no required module provides package"
        r"|cannot load such file -- \w|^java\.lang\.ClassNotFoundException|cannot open shared object file",
    ),
    BuiltInRule(
        "missing-program",
        "missing dependency",
        "environment",
        "A shell, Windows or Go says that a command was not found or is not recognized.",
        r": command not found|sh: (?:<n>: )?[\w.+-]+: not found$|executable file not found in"
        r"|['\"] is not recognized as (?:an internal or external|the name of a cmdlet|a name of a cmdlet)",
    ),
    BuiltInRule(
        "missing-check",
        "missing check script",
        "environment",
        "The script to be run does not exist, and it is a check's own file.",
        origins=frozenset({Origin.NAMES_CHECK}),
    ),
    BuiltInRule(
        "unparsed-output",
        "malformed output",
        "checker",
        "The signature is a JSON decoding error or opens by saying that the output could not be parsed, "
        "and any stack trace shows that a check's own file did the parsing.",
        _BAD_JSON,
        _ANYWHERE - {Origin.RAISED_ELSEWHERE},
    ),
    BuiltInRule(
        "rate-limit",
        "rate limit or billing",
        "environment",
        "The signature is a RateLimitError, gives HTTP status 429 or 402, opens with “rate limit exceeded” or "
        "“reached”, or has a model provider's code or wording for a spent quota or credit balance.",
        r"^[\w.]*RateLimitError\b|\b(?i:http(?: error|/[0-9.]+)?|status(?: code)?|error code|api error):? (?:429|402)\b"
        r"|\b429 (?:Too Many|Client Error)|\b402 Payment Required|\b(?:insufficient_quota|rate_limit_error)\b"
        r"|credit balance is too low|exceeded your current quota"
        rf"|{_LABEL}(?i:rate limit (?:exceeded|reached))",
        _ANYWHERE - {Origin.RAISED_IN_CHECK},
    ),
    BuiltInRule(
        "timeout-exception",
        "timeout",
        "unknown",
        "The signature is an exception with “Timeout” in its name.",
        r"^[\w.]*(?:\wTimeout|Timeout\w+)(?::|$)",
    ),
    BuiltInRule(
        "crash-in-check",
        "uncaught exception",
        "checker",
        "The innermost frame of an uncaught exception is in a check's own file: one named check*, verify* or "
        "test_* that is not in an installed package, nor named for a checkout, checksum, checkpoint, checkbox "
        "or checklist.",
        r"^(?!KeyboardInterrupt|SystemExit)",
        frozenset({Origin.RAISED_IN_CHECK}),
    ),
    BuiltInRule(
        "syntax-error",
        "syntax error",
        "unknown",
        "The signature names a syntax, parse or indentation error or an unexpected token, other than in JSON, "
        "or is a compiler's “expected” of a token.",
        r"^(?!.*JSON).*(?i:\bsyntax ?error|\bparse errors?\b|invalid syntax|unexpected token)"
        rf"|^(?:Indentation|Tab)Error\b|{_LABEL}expected ",
    ),
    BuiltInRule(
        "undefined-name",
        "undefined name",
        "unknown",
        "A compiler or interpreter says that a name is undefined, undeclared or cannot be found.",
        r"\bundefined(?::| (?:variable|reference|symbol|method|name|function)\b)|\bundeclared\b|was not declared"
        r"|[Cc]annot find (?:symbol|name|value|function)\b",
        _PRINTED,
    ),
    BuiltInRule(
        "type-error",
        "type error",
        "unknown",
        "A compiler reports a type error, or mismatched, incompatible or unassignable types.",
        r"\b[Tt]ype (?:error|mismatch)\b|(?:[Mm]ismatched|[Ii]ncompatible) types?\b|is not assignable to",
        _PRINTED,
    ),
    BuiltInRule(
        "out-of-resources",
        "out of memory or disk",
        "unknown",
        "The signature is a memory error, or says “out of memory”, “OOMKilled” or “no space left on device”.",
        r"MemoryError\b|OOMKilled|(?i:out of memory|no space left on device)",
    ),
    BuiltInRule(
        "network",
        "network error",
        "unknown",
        "The signature is a connection error, or says that a connection was refused or reset, "
        "or that a host could not be resolved or reached.",
        r"^[\w.]*Connect(?:ion)?\w*(?:Error|Exception)\b|\bE(?:CONNREFUSED|CONNRESET|NOTFOUND)\b"
        r"|(?i:connection (?:refused|reset)|could not resolve host|no such host|network is unreachable)",
    ),
    BuiltInRule(
        "timeout",
        "timeout",
        "unknown",
        "The signature says “timed out”, “timeout after”, “timeout of” or “deadline exceeded”, "
        "or opens or ends with “timeout”.",
        r"(?i:\btimed out\b|\btimeout (?:after|of|exceeded|>)|deadline exceeded|time limit exceeded)"
        r"|^(?i:timeout\b|\w+_timeout$)|(?i: timeout)\.?$",
    ),
    BuiltInRule(
        "exception-with-trace",
        "uncaught exception",
        "unknown",
        "A stack trace ends in an exception that no earlier rule matched.",
        origins=_RAISED,
    ),
    BuiltInRule(
        "exception",
        "uncaught exception",
        "unknown",
        "The signature is an exception, a panic or the start of a traceback, and nothing shows where it was raised.",
        rf"^(?:{_VERDICT})?(?!Error\b|Failure\b){EXCEPTION}(?::|$)|^(?:panic: |Traceback \(most|[Uu]ncaught )",
    ),
    BuiltInRule(
        "signal",
        "killed or crashed",
        "unknown",
        "The signature reports a segmentation fault, a core dump or a killed process.",
        r"(?i:segmentation fault|core dumped|signal: killed)|\bKilled\b|\bSIG(?:SEGV|KILL|ABRT)\b",
    ),
    BuiltInRule(
        "permission",
        "permission denied",
        "unknown",
        "The signature says that permission or access is denied.",
        r"(?i:(?:permission|access)(?: is)? denied)",
    ),
    BuiltInRule(
        "missing-file",
        "missing file",
        "unknown",
        "The signature says that a file, path or artifact is missing or was not found.",
        r"(?i:no such file|cannot find the (?:file|path)|\b(?:file|artifact) (?:is )?(?:missing|not found)"
        r"|missing (?:file|artifact))",
    ),
    BuiltInRule(
        "usage",
        "wrong arguments",
        "unknown",
        "The signature is a program's usage message, or its complaint about arguments.",
        r"^[Uu]sage: |unrecognized arguments|arguments are required",
    ),
    BuiltInRule(
        "tool-call",
        "bad tool call",
        "unknown",
        "The signature says that a model's tool call was invalid or could not be parsed.",
        r"(?i:(?:pars(?:e|ing)|invalid|malformed) (?:tool|function)[ _]call)",
    ),
    BuiltInRule(
        "runtime-error",
        "runtime error",
        "unknown",
        "The signature says “runtime error”, “evaluation error” or “execution failed”.",
        r"(?i:\b(?:runtime|evaluation|execution) (?:error|failed))",
    ),
    BuiltInRule(
        "unmet-expectation",
        "assertion",
        "task",
        "The signature sets what was expected or wanted against what it got, or calls something "
        "incorrect, not correct, wrong or mismatched.",
        r"(?i:\b(?:expected|wanted|want)\b.*\b(?:got|but|found|actual|received)\b|\bgot\b.*\b(?:want|expected)\b"
        r"|\bincorrect\b|\bnot\b.*\bcorrect\b|(?<!went )\bwrong\b|\bmismatch|(?:not|n't) match\b)",
    ),
    BuiltInRule(
        "not-found",
        "not found or not ready",
        "unknown",
        "The signature says that something is missing, was not found, does not exist or is not ready.",
        r"(?i:not ?found|does not exist|\bmissing\b|(?:failed to|not) find|(?:\bnot|failed to)\b.*\bready\b)",
    ),
    BuiltInRule(
        "exit-status",
        "failed without a reason",
        "unknown",
        "The signature only gives an exit status, or says that something failed and at most names it.",
        r"(?i:\bexit(?:ed)?(?: with)?(?: error)? (?:status|code) -?[0-9]+\.?$"
        r"|^(?:\S+ )?fail(?:ed|ure)?(?: (?:for )?\S+)?$|^<n> failed\b)",
    ),
    BuiltInRule("unclassified", "unclassified", "unknown", "No other rule matched."),
)

_COMPILED = tuple((rule, re.compile(rule.pattern, re.ASCII)) for rule in BUILT_IN_RULES)


def first_matching_rule(signature: str, origin: Origin) -> BuiltInRule:
    return next(rule for rule, pattern in _COMPILED if origin in rule.origins and pattern.search(signature))
