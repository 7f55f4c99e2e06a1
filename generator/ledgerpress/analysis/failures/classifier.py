"""Put the three views of one failure together, and give them their ids."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ledgerpress.analysis.failures.causes import BUILT_IN_RULES, NO_OUTPUT, first_matching_rule
from ledgerpress.analysis.failures.masking import mask, shorten
from ledgerpress.analysis.failures.output import LINE_LIMIT, split_output, strip_colour
from ledgerpress.analysis.failures.signatures import choose_line, trim
from ledgerpress.analysis.failures.traces import Origin
from ledgerpress.model.rules import Blame, CauseRule

# Every cached function is pure, and its keys are at most LINE_LIMIT characters.
_MEMO_SIZE = 8192


class Diagnosis(NamedTuple):
    first_line_id: str
    first_line: str
    signature_id: str
    signature: str
    cause: str
    blame: Blame
    rule: str


class RuleInfo(NamedTuple):
    id: str
    cause: str
    blame: Blame
    description: str


class _UserRule(NamedTuple):
    info: RuleInfo
    pattern: re.Pattern[str]
    identity: str


class Classifier:
    """Diagnoses failures under the user's rules, then the built-in ones. The first match wins."""

    def __init__(self, user_rules: Sequence[CauseRule] = ()) -> None:
        self._user_rules = tuple(_compile(number, rule) for number, rule in enumerate(user_rules, start=1))
        self.rules: tuple[RuleInfo, ...] = (
            *(rule.info for rule in self._user_rules),
            *(RuleInfo(rule.id, rule.cause, rule.blame, rule.description) for rule in BUILT_IN_RULES),
        )

    def diagnose(self, why: str) -> Diagnosis:
        """The diagnosis of one failed row, which depends on nothing but `why` and the rules."""
        output = strip_colour(why)
        code, text = split_output(output)
        first_line = _first_line(code, text[:LINE_LIMIT].partition("\n")[0])
        diagnosis = Diagnosis._make(first_line + _signature(*choose_line(text)))
        for info, pattern, identity in self._user_rules:
            if pattern.search(diagnosis.signature):
                signature_id = diagnosis.signature_id
            elif pattern.search(output):
                # Other rows with this signature may not match, and one id must have one cause.
                signature_id = _id(diagnosis.signature_id, identity)
            else:
                continue
            return Diagnosis(*first_line, signature_id, diagnosis.signature, info.cause, info.blame, info.id)
        return diagnosis


def _compile(number: int, rule: CauseRule) -> _UserRule:
    if rule.contains is not None:
        pattern = re.compile(re.escape(rule.contains), re.IGNORECASE)
        identity = f"contains {rule.contains}"
        description = f"The signature or the output contains “{rule.contains}”, in any letter case."
    elif rule.matches is not None:
        pattern = re.compile(rule.matches)
        identity = f"matches {rule.matches}"
        description = f"The signature or the output matches the regular expression “{rule.matches}”."
    else:
        raise ValueError(f"cause rule {number} has neither `contains` nor `matches`")
    return _UserRule(RuleInfo(f"custom-{number}", rule.cause, rule.blame, description), pattern, identity)


@lru_cache(_MEMO_SIZE)
def _first_line(code: str, line: str) -> tuple[str, str]:
    text = mask(line) or NO_OUTPUT
    if code:
        text = shorten(f"exit={code} {text}")
    return _id(text), text


@lru_cache(_MEMO_SIZE)
def _signature(line: str, origin: Origin) -> tuple[str, str, str, Blame, str]:
    line, origin = trim(line, origin)
    return _classify(mask(line) or NO_OUTPUT, origin)


@lru_cache(_MEMO_SIZE)
def _classify(signature: str, origin: Origin) -> tuple[str, str, str, Blame, str]:
    rule = first_matching_rule(signature, origin)
    return _id(rule.id, signature), signature, rule.cause, rule.blame, rule.id


def _id(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode("utf-8", "surrogatepass")).hexdigest()[:12]
