"""The maintainer's own rules, which overrule the built-in ones."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ledgerpress.failures.diagnosis import Diagnosis, interned, make_id
from ledgerpress.failures.rule import RuleInfo
from ledgerpress.model.rules import CauseRule

_CACHE_SIZE = 4096


class _UserRule(NamedTuple):
    info: RuleInfo
    pattern: re.Pattern[str]
    identity: str
    lower_ascii: str = ""
    """If set, an ASCII text matches exactly when its lower case holds this, which is far quicker to ask."""


class UserRules:
    def __init__(self, rules: Sequence[CauseRule]) -> None:
        self._rules = tuple(_compile(number, rule) for number, rule in enumerate(rules, start=1))
        self._wants_lower_case = any(rule.lower_ascii for rule in self._rules)
        self._by_signature: dict[Diagnosis, tuple[tuple[_UserRule, ...], Diagnosis]] = {}
        self.infos = tuple(rule.info for rule in self._rules)

    def apply(self, found: Diagnosis, output: str) -> Diagnosis:
        """`found` under the first rule that matches its signature or else the output, if any does."""
        earlier_rules, by_signature = self._by_signature.get(found) or self._match_signature(found)
        lower = output.lower() if self._wants_lower_case and output.isascii() else ""
        for info, pattern, identity, lower_ascii in earlier_rules:
            if lower_ascii in lower if lower_ascii and lower else pattern.search(output):
                return _overruled(found, info, identity)
        return by_signature

    def _match_signature(self, found: Diagnosis) -> tuple[tuple[_UserRule, ...], Diagnosis]:
        """The rules before the first that matches the signature, and the diagnosis if they all miss."""
        if len(self._by_signature) >= _CACHE_SIZE:
            self._by_signature.clear()
        outcome = self._rules, found
        for index, rule in enumerate(self._rules):
            if rule.pattern.search(found.signature):
                outcome = self._rules[:index], _overruled(found, rule.info, None)
                break
        self._by_signature[found] = outcome
        return outcome


@lru_cache(_CACHE_SIZE)
def _overruled(found: Diagnosis, info: RuleInfo, split_by: str | None) -> Diagnosis:
    # Other rows with this signature may not match a rule that matched elsewhere in the output,
    # and one id must have one cause.
    signature_id = make_id(found.signature_id, split_by) if split_by else found.signature_id
    return interned(
        found._replace(signature_id=signature_id, cause=info.cause, blame=info.blame, rule=info.id)
    )


def _compile(number: int, rule: CauseRule) -> _UserRule:
    lower_ascii = ""
    if rule.contains is not None:
        pattern = re.compile(re.escape(rule.contains), re.IGNORECASE)
        identity = f"contains {rule.contains}"
        description = f"The signature or the output contains “{rule.contains}”, in any letter case."
        if rule.contains.isascii():
            lower_ascii = rule.contains.lower()
    elif rule.matches is not None:
        pattern = re.compile(rule.matches)
        identity = f"matches {rule.matches}"
        description = f"The signature or the output matches the regular expression “{rule.matches}”."
    else:
        raise ValueError(f"cause rule {number} has neither `contains` nor `matches`")
    info = RuleInfo(f"custom-{number}", rule.cause, rule.blame, description)
    return _UserRule(info, pattern, identity, lower_ascii)
