"""What other people call our fields."""

import re
from functools import lru_cache

VERDICT_NAMES = (
    *("passed", "pass", "ok", "success", "succeeded", "successful", "resolved", "solved", "correct"),
    *("verdict", "status", "result", "outcome", "conclusion", "reward", "pass fail"),
    *("test result", "test status", "test outcome"),
)
VERDICT_ENDINGS = ("passed", "pass", "ok", "success", "succeeded", "resolved", "solved", "correct", "verdict")

# Names for a task that people choose, and that so make a fair goal where there is no other.
TASK_TITLES = (
    *("test", "test name", "test case", "testcase", "case", "case name", "check", "check name"),
    *("scenario", "name", "title"),
)

# In order of preference.
USUAL_NAMES: dict[str, tuple[str, ...]] = {
    "ts": (
        *("ts", "timestamp", "time stamp", "datetime", "date time", "started at", "start time"),
        *("created at", "finished at", "completed at", "ended at", "end time", "date", "time", "when"),
    ),
    "goal": (
        *("goal", "suite", "suite name", "test suite", "classname", "class name", "benchmark"),
        *("category", "group", "dataset"),
    ),
    "task": (
        *("task", "task id", "task name", "instance id", "test id", "case id", "sample id", "problem id"),
        *("question id", *TASK_TITLES, "id"),
    ),
    "agent": ("agent", "agent name", "agent id", "model", "model name", "model id", "model name or path"),
    "why": (
        *("why", "error", "error message", "error msg", "errors", "err", "exception", "traceback"),
        *("failure", "failures", "failure message", "failure reason", "stderr", "reason", "message"),
        *("details", "output"),
    ),
    "run": ("run",),
    "stage": ("stage",),
    "claimed": ("claimed",),
}

# A first row that passed often has no field for errors, so an inferred `why` lists these in advance.
LATE_OUTPUT = ("error", "error_message", "failures", "stderr", "reason", "message")

# Words in the name of a field that says under what condition a check ran.
_CONDITION_WORDS = (
    "lang language locale os platform browser device arch region env environment runtime python node "
    "version variant mode format condition difficulty level tier split subset domain temperature shots "
    "effort filter thinking provider backend"
)
_CONDITIONS = frozenset(_CONDITION_WORDS.split())
# Words in the name of a field that tells of the outcome, or only tells one row from another.
_NOT_CONDITION_WORDS = (
    "pass passed passes fail failed failure failures ok success resolved solved correct verdict status "
    "result outcome score reward grade error errors exception exit reason cause timed finish stop output "
    "stdout stderr answer response prediction predicted expected actual target message note notes "
    "description comment used id uuid hash sha commit seed trial trials epoch attempt attempts repeat retry "
    "retries flaky index number count time date timestamp duration seconds ms cost tokens path dir file url "
    "source original"
)
_NOT_CONDITIONS = frozenset(_NOT_CONDITION_WORDS.split())

_FAULT_WORDS = (
    "exit exitcode exitstatus return returncode retcode rc fail failed fails failure failures error errors "
    "errored crashed broken violations"
)
_FAULTS = frozenset(_FAULT_WORDS.split())

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_A-Za-z]+")


@lru_cache(maxsize=4096)
def spoken(key: str) -> str:
    """A key as lower-case words, so that `taskId`, `TASK_ID` and `Task ID` are all `task id`."""
    return " ".join(_WORD.findall(key)).lower()


def is_condition(key: str) -> bool:
    """Whether a key is named like a condition, such as `lang` or `python_version`."""
    return spoken(key).rpartition(" ")[2] in _CONDITIONS


def is_never_a_condition(key: str) -> bool:
    """Whether a key is named like an outcome, a measure or an id, or has no name that a page could show."""
    is_showable = key.isprintable() and 0 < len(key) <= 40
    return not is_showable or not _NOT_CONDITIONS.isdisjoint(spoken(key).split())


def counts_faults(key: str) -> bool:
    """Whether a key is named like an exit code or a flag of failure, where 0 or false means a pass."""
    return not _FAULTS.isdisjoint(spoken(key).split()) and not may_name_verdict(key)


def may_name_verdict(key: str) -> bool:
    name = spoken(key)
    return name in VERDICT_NAMES or name.rpartition(" ")[2] in VERDICT_ENDINGS
