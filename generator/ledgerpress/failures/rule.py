"""The shape of a rule, and the pieces that the built-in patterns share."""

from typing import NamedTuple

from ledgerpress.failures.traces import Origin
from ledgerpress.model.rules import Blame

ANYWHERE = frozenset(Origin)
RAISED = frozenset({Origin.RAISED_IN_CHECK, Origin.RAISED_IN_CHECKS_PARSER, Origin.RAISED_ELSEWHERE})
PRINTED = ANYWHERE - RAISED


class RuleInfo(NamedTuple):
    id: str
    cause: str
    blame: Blame
    description: str


class BuiltInRule(NamedTuple):
    """Matches when `pattern` is found in the masked signature, and the signature has one of `origins`.

    For one word and later another, write `^(?>.*?first).*second`. Without the group it takes quadratic time.
    """

    id: str
    cause: str
    blame: Blame
    description: str
    pattern: str = ""
    origins: frozenset[Origin] = ANYWHERE
    clues: tuple[str, ...] = ("",)
    """Whatever `pattern` matches has one of these in its lower case. They are far quicker to look for."""


LABEL = r"^(?:(?:[Ee]rror|ERROR|[Ff]atal|<path>): )*"
VERDICT = r"^(?:\[FAIL(?:ED)?\] |(?i:(?:(?:check|test|verification|validation) )?fail(?:ed|ure)?): )"
