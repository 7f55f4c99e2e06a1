"""Pass rate and volume over time or by run, with the changes marked."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from ledgerpress.model.published.tallies import TallyBesideSuspects, TallyFigures
from ledgerpress.render.charts.axes import (
    COLOUR,
    LEFT_MARGIN,
    Canvas,
    caption,
    compact,
    placed_axes,
    rate_axis,
)
from ledgerpress.render.charts.labels import text_width
from ledgerpress.render.charts.runs import run_label


def draw(
    figure: Figure,
    canvas: Canvas,
    points: dict[str, TallyBesideSuspects],
    unit: str,
    marks: list[tuple[str, str]],
    has_suspects: bool,
) -> None:
    """`points` are periods or runs, and `marks` gives the point and direction of each change."""
    periods = list(points.values())
    labels = [run_label(name) for name in points] if unit == "run" else list(points)
    positions = range(len(periods))
    room, label_width = canvas.width - LEFT_MARGIN, max(map(text_width, labels))
    # Dates can be thinned out, since the reader can guess the rest. The names of runs stand upright instead.
    is_upright = unit == "run" and (label_width + 6) * len(labels) > room - 14
    floor = canvas.height - (int(label_width) + 10 if is_upright else 28)
    volume_top = floor - (50 if is_upright else 84)
    rates = placed_axes(figure, canvas, top=26, bottom=volume_top - 42)
    volume = placed_axes(figure, canvas, top=volume_top, bottom=floor)

    def line(groups: Sequence[TallyFigures], colour: str, marker_size: int, style: str) -> None:
        # A period with nothing tested is a gap, not a zero.
        values = [math.nan if group["pass_rate"] is None else group["pass_rate"] for group in groups]
        rates.plot(positions, values, style, color=COLOUR[colour], linewidth=2, markersize=marker_size)

    # A faint thread across the gaps, or a ledger that is written in bursts would be a few stray dots.
    measured = [(x, period["pass_rate"]) for x, period in enumerate(periods) if period["tested"]]
    if 1 < len(measured) < len(periods):
        rates.plot(*zip(*measured, strict=True), ":", color=COLOUR["muted"], linewidth=1)
    if has_suspects:
        line([period["without_suspects"] for period in periods], "warning", 4, "--s")
    line(periods, "passed", 6, "-o")
    rate_axis(rates)
    for direction, marker, colour, height in (("rose", "^", "passed", 1.24), ("fell", "v", "warning", 1.13)):
        if places := [x for x, name in enumerate(points) if (name, direction) in marks]:
            rates.vlines(places, -0.05, height, COLOUR["grid"], linewidth=1, zorder=0)
            rates.plot(places, [height] * len(places), marker, color=COLOUR[colour], markersize=8)
            rates.set_ylim(-0.05, max(rates.get_ylim()[1], height + 0.06))
    caption(rates, "Pass rate")
    rates.set_xticks([])
    rates.spines["bottom"].set_visible(False)

    filled = [(x, period) for x, period in enumerate(periods) if period["rows"]]
    base = [0] * len(filled)
    for verdict in ("passed", "failed", "untested"):
        tops = [below + period[verdict] for below, (_, period) in zip(base, filled, strict=True)]
        columns = [
            [(x - 0.36, low), (x + 0.36, low), (x + 0.36, high), (x - 0.36, high)]
            for (x, _), low, high in zip(filled, base, tops, strict=True)
            if high > low
        ]
        if columns:
            # As one shape, since `bar` takes a millisecond for each.
            shape = Path.make_compound_path_from_polys(np.array(columns))
            volume.add_artist(PathPatch(shape, facecolor=COLOUR[verdict], linewidth=0))
        base = tops
    volume.set_ylim(0, max(base) * 1.05)
    caption(volume, f"Rows per {unit}")
    volume.yaxis.set_major_locator(MaxNLocator(2 if is_upright else 3, integer=True))
    volume.yaxis.set_major_formatter(lambda value, _: compact(int(value)))
    slot = 18 if is_upright else label_width + (0 if unit == "run" else 36)
    step = math.ceil(len(periods) / max(1, room // slot))
    ticks = positions[step // 2 : len(periods) - step // 3 : step]
    volume.set_xticks(ticks, [labels[x] for x in ticks], rotation=90 if is_upright else 0)
    for axes in (rates, volume):
        axes.set_xlim(-0.6, len(periods) - 0.4)
