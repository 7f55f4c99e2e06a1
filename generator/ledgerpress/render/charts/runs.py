"""The chart of pass rate by run."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.published.study import PooledCells, Run, RunComparison
from ledgerpress.render.charts.axes import COLOUR, Canvas, caption, placed_axes, rate_axis

Comparisons = dict[str, dict[str, RunComparison]]

_LABEL_CHARACTERS = 12
_PIXELS_PER_LEVEL_LABEL = 100
_PIXELS_PER_UPRIGHT_LABEL = 18


def run_label(name: str) -> str:
    """Shortens a run's name in the middle, since names often differ only at the end."""
    text, half = one_line(name), _LABEL_CHARACTERS // 2
    return text if len(text) <= _LABEL_CHARACTERS else shortened(text, half + 1) + text[1 - half :]


def _mark_clear_changes(
    axes: Axes, runs: dict[str, Run], comparisons: Comparisons, *, with_words: bool
) -> None:
    tested = [(x, name) for x, name in enumerate(runs) if runs[name]["tested"]]
    for (_, before), (x, after) in pairwise(tested):
        comparison = comparisons.get(before, {}).get(after)
        if comparison and (verdict := comparison["verdict"]) in ("rose", "fell"):
            sign, colour = ("▲", "passed") if verdict == "rose" else ("▼", "warning")
            text = f"{sign} {verdict}" if with_words else sign
            axes.text(x, 1.02, text, ha="center", va="bottom", color=COLOUR[colour], weight="bold")


def draw(
    figure: Figure,
    canvas: Canvas,
    runs: dict[str, Run],
    common: dict[str, PooledCells],
    comparisons: Comparisons,
) -> None:
    slot = (canvas.width - 62) / len(runs)
    is_level = slot >= _PIXELS_PER_LEVEL_LABEL or max(map(len, map(run_label, runs))) * 8 < slot
    axes = placed_axes(figure, canvas, top=34, bottom=canvas.height - (32 if is_level else 104))
    positions = range(len(runs))

    def values(groups: Mapping[str, Mapping[str, Any]], key: str) -> list[float]:
        # A run with nothing tested is a gap, not a zero.
        found = (groups.get(name, {}).get(key) for name in runs)
        return [math.nan if value is None else value for value in found]

    low, high = values(runs, "pass_rate_by_task_low"), values(runs, "pass_rate_by_task_high")
    for x in positions:
        axes.plot(
            [x, x], [low[x], high[x]], color=COLOUR["passed"], linewidth=6, alpha=0.3, solid_capstyle="butt"
        )
    if common:
        rates = values(common, "pass_rate_by_cell")
        axes.plot(positions, rates, "--s", color=COLOUR["warning"], linewidth=2, markersize=5)
    axes.plot(positions, values(runs, "pass_rate_by_task"), "-o", color=COLOUR["passed"], linewidth=2)
    _mark_clear_changes(axes, runs, comparisons, with_words=slot > 60)
    rate_axis(axes)
    caption(axes, "Pass rate")
    ticks = positions[:: -math.ceil(_PIXELS_PER_UPRIGHT_LABEL / slot)]
    axes.set_xticks(ticks, [run_label(list(runs)[x]) for x in ticks], rotation=0 if is_level else 90)
    axes.set_xlim(-0.5, len(runs) - 0.5)
