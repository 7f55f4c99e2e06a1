"""What a figure on a page stands for, and whether the figure that is shown there is of that kind.

A template states this in `data-role`: on the heading of a column, a row or a card, or with the `role` filter
around a figure in a sentence. The role lists the keys in which the figure's address may end, and any of:

    current             the address starts with /current/. Without this word, it must not.
    totals              the address starts with /totals/.
    without_suspects    the address is within a /without_suspects/.
    ratio               it is a pass rate or a share, and equals the two figures before it, divided.

So a column of role "current passed pass_rate" may open with /current/goals/cart/passed, but neither with
/goals/cart/passed nor with /current/goals/cart/rows.
"""

import re

from ledgerpress.verify.page_reader import Heading, Shown, spaced

_KEYS_THAT_NEED_A_ROLE = re.compile(r"passed|failed|untested|pass_rate(_all|_by_task|_by_goal)?")
# The pages of 0.1.0 have no attributes, and nor have templates that a project copied from it.
_ROLES_BY_WORDING = {
    "Rows": "rows",
    "Passed": "passed",
    "Failed": "failed",
    "Untested": "untested",
    "Pass rate": "pass_rate",
    "Rate of tested": "pass_rate",
    "Rate of all": "pass_rate_all pass_rate",
    "Without suspects": "without_suspects",
    "By task": "pass_rate_by_task",
    "By goal": "pass_rate_by_goal",
    "Rows that passed": "totals passed",
    "Rows that failed": "totals failed",
    "Rows that were not tested": "totals untested",
}
_BEFORE_A_RATIO = re.compile(r"[a-z ]*\(")


def _key(shown: Shown) -> str:
    return shown.pointer.rpartition("/")[2]


def role_under(heading: Heading | None, shown: Shown) -> str | None:
    """Returns the role that a heading gives a figure."""
    if heading is None:
        return None
    # A name from the ledger, or of a study's bar, may happen to read like one of our headings.
    is_named = heading.name or "/bars/" in shown.pointer
    return heading.role or (None if is_named else _ROLES_BY_WORDING.get(spaced(heading.text)))


def role_in_sentence(shown: Shown, previous: Shown | None) -> str | None:
    if shown.role:
        return shown.role
    if shown.in_headline and shown.words_before.endswith(", the rate is "):
        return "without_suspects"
    follows_a_whole = previous and previous.words_before == " of "
    if (
        follows_a_whole
        and _BEFORE_A_RATIO.fullmatch(shown.words_before)
        and _key(shown) in ("pass_rate", "share")
    ):
        return "ratio"
    return None


def fits(role: str, shown: Shown) -> bool:
    words, pointer = set(role.split()), shown.pointer
    scopes = {
        "current": pointer.startswith("/current/"),
        "totals": pointer.startswith("/totals/"),
        "without_suspects": "/without_suspects/" in pointer,
    }
    if not all(scopes[word] for word in words & scopes.keys()):
        return False
    # One sentence states the ratio of any tally, and its own counts are beside it.
    if "ratio" in words:
        return _key(shown) in ("pass_rate", "share")
    keys = words - scopes.keys()
    return scopes["current"] == ("current" in words) and (not keys or _key(shown) in keys)


def needs_a_role(shown: Shown) -> bool:
    """Whether it is a count of verdicts or a pass rate, which would flatter most in another's place."""
    return not shown.is_claim and bool(_KEYS_THAT_NEED_A_ROLE.fullmatch(_key(shown)))
