"""Verdict fields that hold exit codes, whose 0 and 1 mean the opposite of the built-in words."""

import re
from collections.abc import Collection, Mapping

from ledgerpress.ledger.usual_names import spoken
from ledgerpress.model.display import one_line
from ledgerpress.model.rules import VerdictWord
from ledgerpress.model.verdicts import BUILT_IN_WORDS

_CODE = re.compile(r"-?[0-9]{1,10}")
_SURELY = re.compile(r"(.+ )?(exit|(exit|return|ret) ?(code|status)|rc)")
_OFTEN = re.compile(r"(.+ )?(status|code)")
_SOMETIMES = re.compile(r"(.+ )?(result|outcome|conclusion)")
# A field that spells out a pass holds verdicts, whatever numbers are among them.
_PASS_WORDS = frozenset(BUILT_IN_WORDS["pass"]) - {"1"}
_SWAP = "--verdict 0=pass --verdict 1=fail"


def _is_named(kind: re.Pattern[str], path: str) -> bool:
    return any(kind.fullmatch(spoken(each)) for each in path.split("|"))


def is_read_as_exit_codes(path: str, own_words: Mapping[str, VerdictWord]) -> bool:
    """Whether the mapping swaps 0 and 1, in a field whose name allows exit codes."""
    is_swapped = (own_words.get("0"), own_words.get("1")) == ("pass", "fail")
    return is_swapped and (_is_named(_OFTEN, path) or _is_named(_SOMETIMES, path))


def exit_code_doubt(path: str, words: Collection[str], own_words: Mapping[str, VerdictWord]) -> str | None:
    """Says how to read a field that may hold exit codes, unless the mapping settles its 0 and its 1.

    `words` are the verdict words that the field holds.
    """
    if own_words.get("1") == "pass" or own_words.keys() >= {"0", "1"} & set(words):
        return None
    if not _PASS_WORDS.isdisjoint(words):
        return None
    codes = sorted(filter(_CODE.fullmatch, {*words, *own_words} - {"0", "1"}), key=int)
    # A scale seldom starts from 0.
    allows_codes = _is_named(_OFTEN, path) or (_is_named(_SOMETIMES, path) and "0" in words)
    if not (_is_named(_SURELY, path) or (allows_codes and (codes or own_words.get("0") == "pass"))):
        return None
    options = _SWAP + "".join(f" --verdict {code}=fail" for code in codes if code not in own_words)
    return (
        f"'{one_line(path)}' may hold exit codes, where 0 is a pass and 1 is a failure. If it does, give "
        f"{options}. If 1 is a pass, say so with --verdict WORD=pass, and map any other number likewise."
    )


def zero_or_one_remark(path: str, words: Collection[str]) -> str | None:
    """Returns a warning for a `status` of only 0 and 1, which nothing in a file can settle."""
    if not (words and set(words) <= {"0", "1"} and _is_named(_OFTEN, path)):
        return None
    return (
        f"in '{one_line(path)}', 1 is read as a pass and 0 as a failure. If they are exit codes, "
        f"give {_SWAP}."
    )
