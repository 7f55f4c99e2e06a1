"""A few named lines over runs or periods: the pass rates of slices, or the amounts of a measure."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ledgerpress.model.display import one_line
from ledgerpress.render.charts.axes import COLOUR, Canvas, amount_ticks, rate_axis
from ledgerpress.render.charts.labels import cut, text_width

_STYLES = (
    *(("passed", "o"), ("warning", "s"), ("checker", "^")),
    *(("text", "D"), ("environment", "v"), ("muted", "P")),
)
_TOP, _BOTTOM, _LINE_HEIGHT = 30, 28, 15


def _apart(heights: Sequence[float], gap: float, ceiling: float) -> list[float]:
    """Moves heights, which are in rising order, until they are `gap` apart and none is above `ceiling`."""
    moved: list[float] = []
    for height in heights:
        moved.append(max(height, moved[-1] + gap) if moved else height)
    return [min(height, ceiling - gap * (len(moved) - 1 - place)) for place, height in enumerate(moved)]


def _labelled_steps(labels: Sequence[str], width: float, margin: float) -> list[int]:
    """Chooses the steps whose labels fit side by side, starting from the latest."""
    chosen, edge = [], math.inf
    for place in reversed(range(len(labels))):
        middle, half = (place + 0.4) * width / (len(labels) - 0.2), text_width(labels[place]) / 2
        if middle + half + 14 <= edge and middle - half >= -margin:
            chosen.append(place)
            edge = middle - half
    return chosen[::-1]


def draw(
    figure: Figure,
    canvas: Canvas,
    title: str,
    steps: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    unit: str | None,
) -> None:
    """Draws each series, which has a value or None for each step. With no `unit`, the values are rates."""
    is_wide = canvas.name == "wide"
    names = [cut(one_line(name), 22 if is_wide else 10) for name in series]
    left, right = (72 if unit else 48), max(map(text_width, names)) + 10
    width, height = canvas.width - left - right, canvas.height - _TOP - _BOTTOM
    axes = figure.add_axes(
        (left / canvas.width, _BOTTOM / canvas.height, width / canvas.width, height / canvas.height)
    )
    axes.annotate(title, (0, 1), (4 - left, 14), "axes fraction", "offset points", weight="bold")
    ends = []
    for name, values, (colour, marker) in zip(names, series.values(), _STYLES, strict=False):
        if known := [(x, value) for x, value in enumerate(values) if value is not None]:
            # A step with no value is a gap, not a zero, and a faint thread crosses it.
            axes.plot(*zip(*known, strict=True), ":", color=COLOUR[colour], linewidth=1)
            line = [math.nan if value is None else value for value in values]
            axes.plot(
                line, f"-{marker}", color=COLOUR[colour], linewidth=2, markersize=5 if len(steps) < 40 else 3
            )
            ends.append((known[-1][1], name, colour))
    if unit:
        amounts = [value for values in series.values() for value in values if value is not None]
        low, high = min(0, *amounts), max(0, *amounts)
        margin = (high - low or 1) / 20
        axes.set_ylim(low - margin, high + margin)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        amount_ticks(axes.yaxis, unit)
    else:
        rate_axis(axes)
    low, high = axes.get_ylim()
    ends.sort()
    heights = _apart([(value - low) / (high - low) for value, _, _ in ends], _LINE_HEIGHT / height, 1)
    for (_, name, colour), at in zip(ends, heights, strict=True):
        axes.annotate(
            name, (1, at), (5, 0), "axes fraction", "offset points", va="center", color=COLOUR[colour]
        )

    labels = [cut(one_line(step), 18 if is_wide else 16) for step in steps]
    ticks = _labelled_steps(labels, width, left)
    axes.set_xticks(ticks, [labels[x] for x in ticks])
    axes.set_xlim(-0.4, len(steps) - 0.6)
