"""The later built-in rules, which name what happened and leave the blame unknown.

Two blame the task: a bad tool call, and a message that calls something wrong, which is weak evidence.
"""

from ledgerpress.failures.rules import LABEL, PRINTED, RAISED, VERDICT, BuiltInRule
from ledgerpress.failures.traces import EXCEPTION

SYMPTOM_RULES = (
    BuiltInRule(
        "syntax-error",
        "syntax error",
        "unknown",
        "The signature names a syntax, parse or indentation error or an unexpected token, "
        "other than in JSON, or is a compiler's “expected” of a token.",
        r"^(?!.*JSON).*(?i:\bsyntax ?error|\bparse errors?\b|invalid syntax|unexpected token)"
        rf"|^(?:Indentation|Tab)Error\b|{LABEL}expected ",
        clues=("syntax", "parse", "expected", "indentationerror", "taberror"),
    ),
    BuiltInRule(
        "undefined-name",
        "undefined name",
        "unknown",
        "A compiler or interpreter says that a name is undefined, undeclared or cannot be found.",
        r"\bundefined(?::| (?:variable|reference|symbol|method|name|function)\b)"
        r"|\bundeclared\b|was not declared"
        r"|[Cc]annot find (?:symbol|name|value|function)\b",
        PRINTED,
        clues=("undefined", "declared", "cannot find"),
    ),
    BuiltInRule(
        "type-error",
        "type error",
        "unknown",
        "A compiler reports a type error, or mismatched, incompatible or unassignable types.",
        r"\b[Tt]ype (?:error|mismatch)\b|(?:[Mm]ismatched|[Ii]ncompatible) types?\b|is not assignable to",
        PRINTED,
        clues=("type", "assignable"),
    ),
    BuiltInRule(
        "out-of-resources",
        "out of memory or disk",
        "unknown",
        "The signature is a memory error, or says “out of memory”, “OOMKilled” or “no space left on device”.",
        r"MemoryError\b|OOMKilled|(?i:out of memory|no space left on device)",
        clues=("memory", "oomkilled", "no space"),
    ),
    BuiltInRule(
        "network",
        "network error",
        "unknown",
        "The signature is a connection error, or says that a connection was refused or reset, "
        "or that a host could not be resolved or reached.",
        r"^(?:\w*+\.)*?(?>\w*?Connect)\w*(?:Error|Exception)\b|\bE(?:CONNREFUSED|CONNRESET|NOTFOUND)\b"
        r"|(?i:connection (?:refused|reset)|could not resolve host|no such host|network is unreachable)",
        clues=("conn", "enotfound", "host", "unreachable"),
    ),
    BuiltInRule(
        "timeout",
        "timeout",
        "unknown",
        "The signature says “timed out”, “timeout after”, “timeout of” or “deadline exceeded”, "
        "or opens or ends with “timeout”.",
        r"(?i:\btimed out\b|\btimeout (?:after|of|exceeded|>)|deadline exceeded|time limit exceeded)"
        r"|^(?i:timeout\b|\w+_timeout$)|(?i: timeout)\.?$",
        clues=("time", "deadline"),
    ),
    BuiltInRule(
        "exception-with-trace",
        "uncaught exception",
        "unknown",
        "A stack trace ends in an exception that no earlier rule matched.",
        origins=RAISED,
    ),
    BuiltInRule(
        "exception",
        "uncaught exception",
        "unknown",
        "The signature is an exception, a panic or a traceback's start, with no frame to place it.",
        rf"^(?:{VERDICT})?(?!Error\b|Failure\b){EXCEPTION}(?::|$)|^(?:panic: |Traceback \(most|[Uu]ncaught )",
        clues=("error", "exception", "failure", "interrupt", "expired", "panic", "traceback", "uncaught"),
    ),
    BuiltInRule(
        "signal",
        "killed or crashed",
        "unknown",
        "The signature reports a segmentation fault, a core dump or a killed process.",
        r"(?i:segmentation fault|core dumped|signal: killed)|\bKilled\b|\bSIG(?:SEGV|KILL|ABRT)\b",
        clues=("segmentation", "dumped", "kill", "sigsegv", "sigabrt"),
    ),
    BuiltInRule(
        "permission",
        "permission denied",
        "unknown",
        "The signature says that permission or access is denied.",
        r"(?i:(?:permission|access)(?: is)? denied)",
        clues=("denied",),
    ),
    BuiltInRule(
        "missing-file",
        "missing file",
        "unknown",
        "The signature says that a file, path or artifact is missing or was not found.",
        r"(?i:no such file|cannot find the (?:file|path)|\b(?:file|artifact) (?:is )?(?:missing|not found)"
        r"|missing (?:file|artifact))",
        clues=("file", "path", "artifact"),
    ),
    BuiltInRule(
        "usage",
        "wrong arguments",
        "unknown",
        "The signature is a program's usage message, or its complaint about arguments.",
        r"^[Uu]sage: |unrecognized arguments|arguments are required",
        clues=("usage", "arguments"),
    ),
    BuiltInRule(
        "tool-call",
        "bad tool call",
        "task",
        "The signature says that a model's tool call was invalid or could not be parsed.",
        r"(?i:(?:pars(?:e|ing)|invalid|malformed) (?:tool|function)[ _]call)",
        clues=("call",),
    ),
    BuiltInRule(
        "runtime-error",
        "runtime error",
        "unknown",
        "The signature says “runtime error”, “evaluation error” or “execution failed”.",
        r"(?i:\b(?:runtime|evaluation|execution) (?:error|failed))",
        clues=("runtime", "evaluation", "execution"),
    ),
    BuiltInRule(
        "called-wrong",
        "assertion",
        "task",
        "The signature calls something incorrect, not correct, wrong or mismatched, or not matching.",
        r"(?i:\bincorrect\b|^(?>.*?\bnot\b).*\bcorrect\b|(?<!went )\bwrong\b|\bmismatch"
        r"|(?:not|n't) match\b)",
        clues=("correct", "wrong", "match"),
    ),
    BuiltInRule(
        "not-found",
        "not found or not ready",
        "unknown",
        "The signature says that something is missing, was not found, does not exist or is not ready.",
        r"(?i:not ?found|does not exist|\bmissing\b|(?:failed to|not) find"
        r"|^(?>.*?(?:\bnot|failed to)\b).*\bready\b)",
        clues=("found", "exist", "missing", "find", "ready"),
    ),
    BuiltInRule(
        "exit-status",
        "failed without a reason",
        "unknown",
        "The signature only gives an exit status, or says that something failed and at most names it.",
        r"(?i:\bexit(?:ed)?(?: with)?(?: error)? (?:status|code) -?[0-9]+\.?$"
        r"|^(?:\S+ )?fail(?:ed|ure)?(?: (?:for )?\S+)?$|^<n> failed\b)",
        clues=("exit", "fail"),
    ),
    BuiltInRule("unclassified", "unclassified", "unknown", "No other rule matched."),
)
