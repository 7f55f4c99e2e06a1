"""Diagnose a failure: cut its output down to what decides the result, then apply the rules."""

from collections.abc import Sequence

from ledgerpress.failures.causes import BUILT_IN_RULES
from ledgerpress.failures.diagnosis import Diagnosis
from ledgerpress.failures.masking import zero_addresses
from ledgerpress.failures.memo import ShapeMemo
from ledgerpress.failures.output import LINE_LIMIT, split_output, strip_colour
from ledgerpress.failures.rule import RuleInfo
from ledgerpress.failures.signatures import choose_line
from ledgerpress.failures.user_rules import UserRules
from ledgerpress.model.rules import CauseRule

_SHORT_OUTPUT = LINE_LIMIT // 2


class Classifier:
    """Diagnoses failures under the user's rules, then the built-in ones. The first match wins."""

    def __init__(self, user_rules: Sequence[CauseRule] = ()) -> None:
        self._user_rules = UserRules(user_rules) if user_rules else None
        self._memo = ShapeMemo()
        self.rules: tuple[RuleInfo, ...] = (
            *(self._user_rules.infos if self._user_rules else ()),
            *(RuleInfo(rule.id, rule.cause, rule.blame, rule.description) for rule in BUILT_IN_RULES),
        )

    def diagnose(self, why: str) -> Diagnosis:
        """The diagnosis of one failed row, which depends on nothing but `why` and the rules."""
        output = strip_colour(why) if "\x1b" in why else why
        code, text = split_output(output)
        # A short output tends to recur but for its digits, unless it has Python frames or addresses.
        if len(text) <= _SHORT_OUTPUT and 'File "' not in text and "0x" not in text:
            found = self._memo.diagnose(text, code, None)
        else:
            line, origin = choose_line(text)
            first_line = text.partition("\n")[0][:LINE_LIMIT]
            excerpt = f"{first_line}\n{line}"
            found = self._memo.diagnose(zero_addresses(excerpt) if "0x" in excerpt else excerpt, code, origin)
        return self._user_rules.apply(found, output) if self._user_rules else found
