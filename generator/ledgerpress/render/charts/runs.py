"""The chart of pass rate by run."""

import math
from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ledgerpress.model.display import one_line
from ledgerpress.model.published.study import PooledCells, Run
from ledgerpress.render.charts.axes import COLOUR, Canvas, caption, placed_axes, rate_axis
from ledgerpress.render.charts.labels import cut, text_width

_LABEL_CHARACTERS = 12
_PIXELS_PER_UPRIGHT_LABEL = 18


def run_label(name: str) -> str:
    return cut(one_line(name), _LABEL_CHARACTERS)


def _mark_changes(axes: Axes, runs: dict[str, Run], changes: dict[str, str], *, with_words: bool) -> None:
    for x, name in enumerate(runs):
        if verdict := changes.get(name):
            sign, colour = ("▲", "passed") if verdict == "rose" else ("▼", "warning")
            text = f"{sign} {verdict}" if with_words else sign
            axes.text(x, 1.02, text, ha="center", va="bottom", color=COLOUR[colour], weight="bold")


def draw(
    figure: Figure,
    canvas: Canvas,
    runs: dict[str, Run],
    common: dict[str, PooledCells],
    changes: dict[str, str],
) -> None:
    """`changes` gives "rose" or "fell" for each run that clearly did."""
    slot = (canvas.width - 62) / len(runs)
    label_width = max(text_width(run_label(name)) for name in runs)
    is_level = label_width + 6 < slot
    axes = placed_axes(
        figure, canvas, top=44, bottom=canvas.height - (32 if is_level else int(label_width) + 12)
    )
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
    _mark_changes(axes, runs, changes, with_words=slot > 60)
    rate_axis(axes)
    caption(axes, "Pass rate", rise=22)
    ticks = positions[:: -math.ceil(_PIXELS_PER_UPRIGHT_LABEL / slot)]
    axes.set_xticks(ticks, [run_label(list(runs)[x]) for x in ticks], rotation=0 if is_level else 90)
    axes.set_xlim(-0.5, len(runs) - 0.5)
