"""The words that mean passed, failed and untested."""

from collections.abc import Mapping, Sequence

from ledgerpress.model.rules import VerdictWord

Words = Mapping[str, Sequence[str]]
"""Verdict words, by meaning."""

BUILT_IN_WORDS: dict[str, tuple[str, ...]] = {
    "pass": (
        *("true", "1", "pass", "passed", "success", "succeeded", "successful", "ok", "yes", "y"),
        *("correct", "resolved"),
    ),
    "fail": (
        *("false", "0", "fail", "failed", "failure", "error", "errored", "crash", "crashed", "timeout", "no"),
        *("n", "incorrect", "unresolved", "timed out", "timed_out"),
    ),
    "untested": (
        *("skip", "skipped", "untested", "pending", "disabled", "cancelled", "canceled", "null"),
        *("not run", "not_run", "n/a"),
    ),
}

_VERDICT: dict[str, bool | None] = {"pass": True, "fail": False, "untested": None}


def verdict_word(value: str | float) -> str:
    """The form in which words are compared: 1, 1.0 and "1.0" are one word, as are true and " TRUE"."""
    word = str(value).strip().lower()
    whole = word.removesuffix(".0")
    return whole if whole.removeprefix("-").isdecimal() else word


def verdict_table(
    own_words: Mapping[str, VerdictWord], built_in: Words = BUILT_IN_WORDS
) -> dict[str, bool | None]:
    table = {word: _VERDICT[meaning] for meaning, words in built_in.items() for word in words}
    return table | {verdict_word(word): _VERDICT[meaning] for word, meaning in own_words.items()}
