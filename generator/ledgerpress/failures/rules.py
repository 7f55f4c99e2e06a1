"""What a diagnosis and a built-in rule consist of, and how the maintainer's own rules overrule them."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ledgerpress.failures.traces import Origin
from ledgerpress.model.rules import Blame, CauseRule

ANYWHERE = frozenset(Origin)
RAISED = frozenset({Origin.RAISED_IN_CHECK, Origin.RAISED_IN_CHECKS_PARSER, Origin.RAISED_ELSEWHERE})
PRINTED = ANYWHERE - RAISED

# Two openings that many patterns share: labels such as "error: ", and a check's verdict such as "FAIL: ".
LABEL = r"^(?:(?:[Ee]rror|ERROR|[Ff]atal|<path>): )*"
VERDICT = r"^(?:\[FAIL(?:ED)?\] |(?i:(?:(?:check|test|verification|validation) )?fail(?:ed|ure)?): )"


class Diagnosis(NamedTuple):
    """The three views of one failure: its first line, its signature, and its cause with the blame."""

    first_line_id: str
    first_line: str
    signature_id: str
    signature: str
    cause: str
    blame: Blame
    rule: str


class BuiltInRule(NamedTuple):
    """Matches when `pattern` is found in the masked signature, and the signature has one of `origins`.

    To match one word and later another, write `^(?>.*?first).*second`. Without the atomic group, that
    takes quadratic time.
    """

    id: str
    cause: str
    blame: Blame
    description: str
    pattern: str = ""
    origins: frozenset[Origin] = ANYWHERE
    clues: tuple[str, ...] = ("",)
    """Lower-case words, one of which is in every match. The slower pattern is tried only if one is there."""


class OwnRule(NamedTuple):
    """One of the maintainer's rules, compiled."""

    id: str
    cause: str
    blame: Blame
    description: str
    pattern: re.Pattern[str]
    source: str
    """The rule as it was written, which goes into the id of a signature that it splits."""
    lower_text: str = ""
    """The text of an ASCII `contains` rule. `in` is many times faster than a pattern that ignores case."""


def make_id(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode("utf-8", "surrogatepass")).hexdigest()[:12]


class OwnRules:
    """The maintainer's rules, in order. Each is tried on the signature and then on the whole output."""

    def __init__(self, rules: Sequence[CauseRule]) -> None:
        self.rules = tuple(_compile(f"custom-{number}", rule) for number, rule in enumerate(rules, start=1))
        self._first_to_match = lru_cache(4096)(self._first_to_match_signature)

    def _first_to_match_signature(self, signature: str) -> OwnRule | None:
        return next((rule for rule in self.rules if rule.pattern.search(signature)), None)

    def apply(self, found: Diagnosis, output: str) -> Diagnosis:
        """Returns `found` with the cause and blame of the first rule that matches, if any does."""
        by_signature = self._first_to_match(found.signature)
        lower = output.lower() if output.isascii() else ""
        for rule in self.rules:
            if rule is by_signature:
                return found._replace(cause=rule.cause, blame=rule.blame, rule=rule.id)
            is_plain_search = rule.lower_text and lower
            if (rule.lower_text in lower) if is_plain_search else rule.pattern.search(output):
                # Other rows with this signature may not match, and one id must have one cause.
                split_id = make_id(found.signature_id, rule.source)
                return found._replace(signature_id=split_id, cause=rule.cause, blame=rule.blame, rule=rule.id)
        return found


def _compile(rule_id: str, rule: CauseRule) -> OwnRule:
    if (text := rule.contains) is not None:
        description = f"The signature or the output contains “{text}”, in any letter case."
        pattern, lower = re.compile(re.escape(text), re.IGNORECASE), text.lower() if text.isascii() else ""
        return OwnRule(rule_id, rule.cause, rule.blame, description, pattern, f"contains {text}", lower)
    if (text := rule.matches) is not None:
        description = f"The signature or the output matches the regular expression “{text}”."
        return OwnRule(rule_id, rule.cause, rule.blame, description, re.compile(text), f"matches {text}")
    raise ValueError(f"the rule {rule_id} has neither `contains` nor `matches`")
