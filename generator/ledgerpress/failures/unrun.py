"""Tell from a passing row's output that its check did not run.

A passing test's log often holds errors that it provoked or quotes. So an error counts only in a tool's own
words, only where it opens or ends the output, and only if nothing there reports that tests ran.
"""

import re
from collections.abc import Sequence

from ledgerpress.failures.output import LINE_LIMIT, split_output, strip_colour
from ledgerpress.failures.traces import Origin, is_check_file, python_exception, thrown_exception

# Every output that `did_not_run` accepts holds one of these.
_CLUES = (
    *("o such file", "not found", "not recognized", "not exist", "ermission denied", "format error"),
    *("o module named", "Cannot find module", "o test", " 0 test", " 0 item", "0 passing"),
    *('File "', "    at "),
)

_CANNOT_START = (
    r"(?:\[Errno [0-9]+\] )?(?i:no such file or directory|(?:command )?not found|permission denied"
    r"|exec format error|cannot execute|bad interpreter)"
)
_SHELL = r"(?:\S*/)?(?:\S+\.sh|(?:ba|da|z)?sh|env): (?:(?:line )?[0-9]+: )?"
_PYTHON = r"\S*python[0-9.]*(?:\.exe)?: "
_PROGRAM_NOT_STARTED = re.compile(
    rf"""(?:
        .*\bfork/exec\ (?P<go>\S+):\ (?-x:{_CANNOT_START})
      | (?-x:{_SHELL})(?P<shell>[^\s:]+):\ (?:\S+:\ )?(?-x:{_CANNOT_START})
      | (?-x:{_SHELL})command\ not\ found:\ (?P<zsh>\S+)
      | (?-x:{_PYTHON})(?:can't\ open\ file\ '(?P<script>[^']+)'|No\ module\ named\ '?(?P<module>[\w.]+))
      | '(?P<windows>[^']+)'\ is\ not\ recognized\ as
      | (?:ERROR|[Ee]rror):\ (?:file\ or\ directory\ not\ found:\ |Cannot\ find\ module\ ')(?P<file>[^\s']+)
      | (?i:(?:error:\ )?(?:the\ )?(?P<named>verifier|verification|check|test|grader|grading)\ script\b
            [^:]{{0,200}}\ (?:not\ found|does\ not\ exist))
    )""",
    re.VERBOSE,
)
_RUNNER = re.compile(r"pytest|unittest|jest|vitest|mocha|tox|verif.*|grad.*|check|tests?|run[-_]tests.*")
_NO_TESTS = re.compile(
    r"^(?:=* ?no tests ran\b|collected 0 items|Ran 0 tests\b|running 0 tests|No tests? (?:files )?found"
    r"|(?:ok|\?)\s.*\[no (?:tests to run|test files)\]|testing: warning: no tests to run| {0,2}0 passing\b)",
    re.MULTILINE,
)
_SOME_TESTS = re.compile(
    r"(?<![\w.])[1-9][0-9]* (?:(?:tests?|checks?) )?(?:passed|passing)\b|^(?:Ran|running) [1-9][0-9]* test"
    r"|^ok\s(?!.*\[no test)|^(?:\[INFO\] )?Tests run: [1-9]",
    re.MULTILINE,
)
# Indented lines are left out, since they are another program's log or an agent's chatter.
_WENT_ON = re.compile(
    r"^(?:(?:--- )?PASS|OK\b|[\u2713\u2714\u2705]|(?=\S).*(?:\bPASSED\b|\.\.\. ok$"
    r"|(?i:\bexpected\b|\b(?:checks?|tests?|verification) (?:passed|succe))))",
    re.MULTILINE,
)


def places_that_did_not_run(outputs: Sequence[str]) -> list[int]:
    """Returns the places of the outputs that say that their check did not run."""
    # One search of them all for each clue takes a small part of the time of a search in each.
    together = "\n".join(outputs)
    clues = [clue for clue in _CLUES if clue in together]
    if not clues:
        return []
    return [at for at, why in enumerate(outputs) if any(map(why.__contains__, clues)) and did_not_run(why)]


def did_not_run(why: str) -> bool:
    _, text = split_output(strip_colour(why))
    first, last = text.partition("\n")[0][:LINE_LIMIT], text.rpartition("\n")[2][:LINE_LIMIT]
    if _names_missing_check(first) or _PROGRAM_NOT_STARTED.match(last) or _ends_in_crash_of_check(text, last):
        return not _WENT_ON.search(text) and not _SOME_TESTS.search(text)
    return bool(_NO_TESTS.search(text)) and not _SOME_TESTS.search(text)


def _names_missing_check(line: str) -> bool:
    """Whether the line says that a check's own file, or a test runner, could not be started."""
    if not (found := _PROGRAM_NOT_STARTED.match(line)):
        return False
    program = found[found.lastgroup or 0]
    return is_check_file(program) or _RUNNER.fullmatch(program.rpartition("/")[2].lower()) is not None


def _ends_in_crash_of_check(text: str, last: str) -> bool:
    if crash := python_exception(text):
        is_at_end = crash[0] == last
    else:
        crash, is_at_end = thrown_exception(text), last.lstrip().startswith(("at ", "Node.js v"))
    return bool(crash and is_at_end and crash[1] is Origin.RAISED_IN_CHECK and "Assert" not in crash[0])
