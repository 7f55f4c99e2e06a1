"""How far a run's tested rows got."""

from collections.abc import Sequence

from ledgerpress.figures.study.cells import GROUPS_LISTED
from ledgerpress.model.figures import Json
from ledgerpress.model.tally import Tally, fraction, total
from ledgerpress.scan.rows import Rows


def _by_stage(rows: Rows) -> dict[str, Tally]:
    staged = rows.where(rows["stage"] > 0).tested()
    return {rows.names.stage.key(code): tally for code, tally in staged.tallies("stage").items()}


def walls(rows: Rows) -> list[str]:
    """The stage at which most failures stopped, or the stages that tie for it."""
    stages = _by_stage(rows)
    most = max((tally.failed for tally in stages.values()), default=0)
    return [name for name, tally in stages.items() if most and tally.failed == most][:GROUPS_LISTED]


def _ended(tally: Tally) -> Json:
    return {"ended": tally.rows, "stopped": tally.failed, "finished": tally.passed}


def funnel_figures(rows: Rows, order: Sequence[str]) -> Json | None:
    """A row whose stage is missing, or not in the order, is in the denominator and has reached nothing."""
    ended, tested = _by_stage(rows), rows.tally().tested
    if not ended:
        return None
    stages, reached = {}, sum(ended[name].rows for name in order if name in ended)
    for name in order:
        tally = ended.get(name, Tally())
        stages[name] = _ended(tally) | {"reached": reached, "share_reached": fraction(reached, tested)}
        reached -= tally.rows
    unordered = sorted((name for name in ended if name not in stages), key=lambda name: -ended[name].rows)
    for name in unordered[:GROUPS_LISTED]:
        stages[name] = _ended(ended[name]) | {"reached": None, "share_reached": None}
    rest = unordered[GROUPS_LISTED:]
    return {
        "stages": stages,
        "other_stages": _ended(total(ended[name] for name in rest)) | {"count": len(rest)} if rest else None,
        "without_stage": _ended(rows.having("stage", 0).tested().tally()),
        "walls": walls(rows),
    }
