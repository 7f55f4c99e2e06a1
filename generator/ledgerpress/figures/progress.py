"""The first hundred tested rows against the latest hundred, with an exact test."""

from fractions import Fraction
from math import comb

from ledgerpress.model.figures import Json, tally_figures
from ledgerpress.model.tally import Tally, points_between
from ledgerpress.scan.rows import Rows

_WINDOW = 100
_SIGNIFICANCE = Fraction(5, 100)


def _fisher_two_sided(first: Tally, second: Tally) -> Fraction:
    """The chance, given the margins, of a table no likelier than this one."""
    passes = first.passed + second.passed
    ways = [comb(first.tested, k) * comb(second.tested, passes - k) for k in range(passes + 1)]
    return Fraction(sum(w for w in ways if w <= ways[first.passed]), sum(ways))


def _early_and_late(rows: Rows) -> Json | None:
    tested = rows.tested()
    if len(tested) < 2 * _WINDOW:
        return None
    early, late = tested.where(slice(_WINDOW)).tally(), tested.where(slice(-_WINDOW, None)).tally()
    p_value = _fisher_two_sided(early, late)
    direction = "rose" if late.passed > early.passed else "fell"
    return {
        "early": tally_figures(early),
        "late": tally_figures(late),
        "points": points_between(late, early),
        "p_value": float(p_value),
        "verdict": direction if p_value < _SIGNIFICANCE else "no clear change",
    }


def progress_figures(rows: Rows, without_suspects: Rows) -> Json:
    return {"all": _early_and_late(rows), "without_suspects": _early_and_late(without_suspects)}
