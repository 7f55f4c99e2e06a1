"""Size against pass rate, for goals or agents."""

import math
from collections import Counter
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ledgerpress.model.display import count, one_line
from ledgerpress.render.charts.axes import (
    COLOUR,
    LEFT_MARGIN,
    Canvas,
    caption,
    compact,
    placed_axes,
    rate_axis,
)
from ledgerpress.render.charts.labels import Labels, cut

_LABELS_PER_KIND = 3
# A name is cut shorter only where it has no room.
_NAME_LENGTHS = (40, 24, 14)
_MOST_DOTS = 200


class _Point(NamedTuple):
    name: str
    tested: int
    passed: int

    @property
    def rate(self) -> float:
        return self.passed / self.tested


def _texts(point: _Point) -> list[str]:
    counts = f"{count(point.passed)} of {count(point.tested)}"
    return [f"{cut(one_line(point.name), limit)}: {counts}" for limit in _NAME_LENGTHS]


def draw(
    figure: Figure,
    canvas: Canvas,
    groups: list[tuple[str, int, int]],
    suspect: set[str],
    hopeless: set[str],
    overall: float,
) -> None:
    points = [_Point(*group) for group in groups]
    axes = placed_axes(figure, canvas, top=26, bottom=canvas.height - 48)
    # There is none where only groups past the limit on names have tested rows.
    largest = max((point.tested for point in points), default=1)
    axes.set_xscale("log")
    axes.set_xlim(0.8, max(largest * 1.35, 6))
    steps = (1, 2, 5) if math.log10(largest + 1) * 3 * 36 < canvas.width - LEFT_MARGIN else (1,)
    ticks = [
        step * 10**power for power in range(10) for step in steps if step * 10**power <= axes.get_xlim()[1]
    ]
    axes.set_xticks(ticks, [compact(tick) for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("Tested rows (logarithmic scale)")
    rate_axis(axes)
    caption(axes, "Pass rate")
    axes.axhline(overall, color=COLOUR["muted"], linewidth=1, linestyle="--")
    labels = Labels(axes, canvas)
    labels.avoid_line([(x, overall) for x in axes.get_xlim()])

    dots = _dots(
        [point for point in points if point.name not in suspect and point.name not in hopeless], _MOST_DOTS
    )
    for size, group in _by_dot_size(dots).items():
        xs, ys = [10**x for x, _ in group], [y for _, y in group]
        axes.plot(xs, ys, "o", markersize=size, color=COLOUR["passed"], alpha=0.6, markeredgewidth=0)
        labels.avoid(zip(xs, ys, strict=True), size / 2)
    named = []
    for names, marker, colour, size in ((suspect, "^", "warning", 14), (hopeless, "X", "text", 10)):
        marked = [point for point in points if point.name in names]
        places = _dots(marked, _MOST_DOTS // 5)
        xs, ys = [10**x for x, _ in places], [y for _, y in places]
        axes.plot(xs, ys, marker, markersize=size, color=COLOUR[colour], markeredgewidth=0, clip_on=False)
        labels.avoid(zip(xs, ys, strict=True), size / 2)
        named += [(point, colour) for point in marked[:_LABELS_PER_KIND]]
    for point, colour in named:
        labels.name((point.tested, point.rate), _texts(point), colour, gap=12)


def _dots(points: list[_Point], most: int) -> Counter[tuple[float, float]]:
    """Points that nearly coincide are one larger dot, so that none hides and the page stays small."""
    places = [(math.log10(point.tested), point.rate) for point in points]
    for steps in (100, 50, 34, 25, 20, 16, 12, 10, 8, 5, 2):
        # Only a rate of none or all is drawn on the chart's edge.
        dots = Counter(
            (round(x * steps) / steps, y if y in (0, 1) else min(max(round(y * steps), 1), steps - 1) / steps)
            for x, y in places
        )
        if len(dots) <= most:
            break
    return dots


def _by_dot_size(dots: Counter[tuple[float, float]]) -> dict[int, list[tuple[float, float]]]:
    sizes: dict[int, list[tuple[float, float]]] = {}
    for place, points in dots.items():
        sizes.setdefault(min(16, round(7 + 1.8 * math.log2(points))), []).append(place)
    return sizes
