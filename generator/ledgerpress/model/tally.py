"""The one definition of every denominator."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction


def fraction(part: int, whole: int) -> float | None:
    """Nothing measured is None, never 0 or 1."""
    return part / whole if whole else None


@dataclass(frozen=True, slots=True)
class Tally:
    """Rows by verdict. Tallies add and subtract."""

    passed: int = 0
    failed: int = 0
    untested: int = 0

    @property
    def tested(self) -> int:
        return self.passed + self.failed

    @property
    def rows(self) -> int:
        return self.tested + self.untested

    @property
    def pass_rate(self) -> float | None:
        """Passed over tested rows, or None when no row was tested."""
        return fraction(self.passed, self.tested)

    @property
    def pass_rate_all(self) -> float | None:
        """Passed over all rows, the untested included, or None when there are no rows."""
        return fraction(self.passed, self.rows)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.passed + other.passed, self.failed + other.failed, self.untested + other.untested)

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(self.passed - other.passed, self.failed - other.failed, self.untested - other.untested)


def total(tallies: Iterable[Tally]) -> Tally:
    return sum(tallies, Tally())


def points_between(higher: Tally, lower: Tally) -> float | None:
    """The first pass rate less the second, in percentage points, rounded once from the counts."""
    if not (higher.tested and lower.tested):
        return None
    return float(100 * (Fraction(higher.passed, higher.tested) - Fraction(lower.passed, lower.tested)))
