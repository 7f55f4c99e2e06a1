"""Every snapshot's pass rate, with that of the rows it added."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ledgerpress.model.published.history import IndexEntry
from ledgerpress.model.published.tallies import TallyFigures
from ledgerpress.render.charts.axes import COLOUR, Canvas, caption, compact, placed_axes, rate_axis

_MOST_MARKERS = 60


def _rates(groups: Sequence[TallyFigures | None]) -> list[float]:
    return [math.nan if not group or group["pass_rate"] is None else group["pass_rate"] for group in groups]


def draw(figure: Figure, canvas: Canvas, live: list[IndexEntry], has_suspects: bool) -> None:
    axes = placed_axes(figure, canvas, top=26, bottom=canvas.height - 48)
    lines, size = [entry["lines"] for entry in live], 6 if len(live) <= _MOST_MARKERS else 0
    added = _rates([None if "after_amendment" in entry else entry["added"] for entry in live[1:]])
    spans = [span for span in zip(added, lines, lines[1:], strict=False) if not math.isnan(span[0])]
    if spans:
        axes.hlines(*zip(*spans, strict=True), color=COLOUR["failed"], linewidth=6)
    if has_suspects:
        sound = _rates([entry["without_suspects"] for entry in live])
        axes.plot(lines, sound, "--s", color=COLOUR["warning"], linewidth=2, markersize=size * 0.7)
    axes.plot(
        lines, _rates([e["totals"] for e in live]), "-o", color=COLOUR["passed"], linewidth=2, markersize=size
    )
    rate_axis(axes)
    caption(axes, "Pass rate")
    axes.set_xlim(0, max(lines[-1], 1) * 1.04)
    axes.xaxis.set_major_locator(MaxNLocator(canvas.width // 90, integer=True))
    axes.xaxis.set_major_formatter(lambda value, _: compact(int(value)))
    axes.set_xlabel("Lines in the ledger")
