"""What may differ when another version of Ledgerpress made the figures.

A site can claim any version, so nothing here may excuse a count. A release may add keys, add verdict words
and tune the failure rules, and that is all.
"""

import re
from collections.abc import Iterator
from typing import Any

from ledgerpress.model.display import shortened
from ledgerpress.model.figures import Json
from ledgerpress.model.verdicts import BUILT_IN_WORDS

# Never edit these: a site that could drop "false" could have its failures counted as unreadable lines.
_FORMAT_1_WORDS = {
    "pass": "true,1,pass,passed,success,succeeded,successful,ok,yes,y,correct,resolved",
    "fail": "false,0,fail,failed,failure,error,errored,crash,crashed,timeout,no,n,incorrect,unresolved,"
    "timed out,timed_out",
    "untested": "skip,skipped,untested,pending,disabled,cancelled,canceled,null,not run,not_run,n/a",
}

_NAME = "[^/]*"
# Addresses, in figures.json or in a diff, whose values hang on the built-in failure rules.
_CLASSIFICATION = re.compile(
    rf"""(
        /failures/(fix_first|blame|checker_or_environment|causes|(distinct_)?(signatures|first_lines))
      | /rules/causes
      | /(goals|agents|runs)/{_NAME}/(by_signature|other_signatures|example_lines)
      | /findings/never-passes/{_NAME}/commonest_failure
      | /study/comparisons/{_NAME}/{_NAME}/failures_in_(lost|gained)/(by_signature|other_rows)
      | /signatures
    )(/.*)?""",
    re.VERBOSE | re.DOTALL,
)
_CLASSIFICATION_TABLES = re.compile(
    r"fix_first|blame|causes|cause_rules|first_lines|(\w+_)?signatures|snapshot_changes"
)
# Published by every version, so their absence is never put down to age.
_ALWAYS_PUBLISHED = re.compile(
    rf"""/(ledger|totals|without_suspects|goals|agents|runs|findings|failures|trend|rules|added|snapshots)
      | /(finding_kinds|other_goals|other_agents|other_runs)
      | /ledger/(lines|bytes|sha256|root|blank|unreadable|other)
      | /totals/(goals|tasks|agents|first|last|pass_rate_by_task|pass_rate_by_goal)
      | /without_suspects/(suspects|points|share_of_rows|share_of_passes)
      | /failures/(signatures|first_lines|causes|blame)
      | /rules/changed_thresholds/{_NAME}
      | .*/(rows|passed|failed|untested|pass_rate|pass_rate_all)""",
    re.VERBOSE | re.DOTALL,
)


def version_of(figures: Json) -> str:
    generator = figures.get("generator")
    return shortened(str(generator.get("version") if isinstance(generator, dict) else None), 40)


def is_classification(pointer: str) -> bool:
    return bool(_CLASSIFICATION.fullmatch(pointer))


def is_classification_table(name: str) -> bool:
    return bool(_CLASSIFICATION_TABLES.fullmatch(name))


def is_always_published(pointer: str) -> bool:
    return bool(_ALWAYS_PUBLISHED.fullmatch(pointer))


def published_words(words: Any) -> dict[str, list[str]] | None:
    """A site's built-in verdict words, or None if no release could have had them."""
    if not isinstance(words, dict) or set(words) != set(_FORMAT_1_WORDS):
        return None
    if not all(
        isinstance(own, list) and all(isinstance(word, str) for word in own) for own in words.values()
    ):
        return None
    for meaning, own in words.items():
        others = {word for other, known in BUILT_IN_WORDS.items() if other != meaning for word in known}
        if not set(_FORMAT_1_WORDS[meaning].split(",")) <= set(own) or others & set(own):
            return None
    return words


def broken_sums(figures: Json, failed: int) -> Iterator[str]:
    """Under any rules, each view of the failures holds every one of them once."""
    for view in ("first_lines", "signatures", "causes", "blame"):
        try:
            groups = list(figures["failures"][view].values())
            holds = sum(group["rows"] for group in groups) == failed and all(
                group["rows"] >= 0 and group["share"] == (group["rows"] / failed if failed else None)
                for group in groups
            )
        except (LookupError, TypeError, AttributeError, OverflowError):
            holds = False
        if not holds:
            yield f"/failures/{view} does not add up to the {failed:,} failures"
