"""The exact two-sided sign test, which is McNemar's exact test when each cell has one trial."""

from math import comb

SIGNIFICANCE = 0.05
_NEGLIGIBLE_BITS = 100


def sign_test(gained: int, lost: int) -> float:
    """The chance of a split at least this uneven, were each changed cell as likely to rise as to fall."""
    changed, fewer = gained + lost, min(gained, lost)
    if abs(gained - lost) <= 1:
        return 1.0
    term = tail = comb(changed, fewer)
    # In integers, so that every platform agrees. The terms only shrink, and soon cannot move a float.
    for k in range(fewer, 0, -1):
        term = term * k // (changed - k + 1)
        tail += term
        if term < tail >> _NEGLIGIBLE_BITS:
            break
    return 2 * tail / (1 << changed)


def direction(gained: int, lost: int, p_value: float) -> str:
    if p_value >= SIGNIFICANCE:
        return "no clear change"
    return "rose" if gained > lost else "fell"
