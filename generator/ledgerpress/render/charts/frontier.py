"""Pass rate against cost, time or tokens, with each agent named and the frontier drawn."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ledgerpress.model.display import one_line
from ledgerpress.model.published.measures import Frontier
from ledgerpress.render.charts.axes import COLOUR, Canvas, amount_ticks, caption, placed_axes, rate_axis

_MOST_NAMED = 24
# A name is cut shorter only where it has no room.
_NAME_LENGTHS = (36, 22, 14)
_LOGARITHMIC_FROM = 12
_CHARACTER_WIDTH, _LINE_HEIGHT = 6.7, 14


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def overlaps(self, other: "_Box") -> bool:
        is_beside = self.right <= other.left or other.right <= self.left
        return not (is_beside or self.top <= other.bottom or other.top <= self.bottom)


def _without_providers(names: Sequence[str]) -> list[str]:
    """Drops each name's prefix, such as `openai/`, if that leaves the names distinct."""
    lasts = [name.rpartition("/")[2] or name for name in names]
    return list(map(one_line, lasts if len(set(lasts)) == len(names) else names))


def _cut(name: str, limit: int) -> str:
    return name if len(name) <= limit else f"{name[: limit // 2 - 1]}…{name[-limit // 2 :]}"


def _places(x: float, y: float, width: float) -> Iterator[_Box]:
    """Yields where a name could stand, the nearest to its mark first."""
    for lines in (0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5):
        bottom = y + (lines - 0.5) * _LINE_HEIGHT
        for left in (x + 9, x - 9 - width, *([x - width / 2] if lines else [])):
            yield _Box(left, bottom, left + width, bottom + _LINE_HEIGHT)


def _name_marks(axes: Axes, canvas: Canvas, marks: list[tuple[str, float, float, bool]]) -> None:
    """Names each mark that has room. Those on the frontier choose first."""
    scale = 72 / axes.figure.dpi
    points = [tuple(axes.transData.transform((x, y)) * scale) for _, x, y, _ in marks]
    left, bottom, _, top = (edge * scale for edge in axes.bbox.extents)
    taken = [_Box(x - 5, y - 5, x + 5, y + 5) for x, y in points]
    line = [point for point, mark in zip(points, marks, strict=True) if mark[3]]
    along = (point for start, end in pairwise(line) for point in np.linspace(start, end, 40))
    taken += [_Box(x - 1, y - 1, x + 1, y + 1) for x, y in along]
    for place in sorted(range(len(marks)), key=lambda one: (not marks[one][3], -marks[one][2]))[:_MOST_NAMED]:
        (whole_name, value, rate, is_best), (x, y) = marks[place], points[place]
        names = [_cut(whole_name, limit) for limit in _NAME_LENGTHS] if whole_name else []
        for name, box in ((one, box) for one in names for box in _places(x, y, len(one) * _CHARACTER_WIDTH)):
            is_within = left <= box.left and box.right <= canvas.width and bottom <= box.bottom <= top - 8
            if is_within and not any(map(box.overlaps, taken)):
                taken.append(box)
                rise = (box.bottom + box.top) / 2 - y
                # The name is anchored at its end nearest to the mark, since its true width is not known.
                side, shift = (
                    ("left", 9) if box.left > x else ("right", -9) if box.right < x else ("center", 0)
                )
                thread = {"arrowstyle": "-", "color": COLOUR["muted"], "lw": 0.6, "shrinkB": 5}
                axes.annotate(
                    name,
                    (value, rate),
                    (shift, rise),
                    textcoords="offset points",
                    ha=side,
                    va="center",
                    size=12,
                    color=COLOUR["text" if is_best else "muted"],
                    arrowprops=thread | {"relpos": ((9 - shift) / 18, 0.5)} if abs(rise) > 20 else None,
                )
                break


def draw(figure: Figure, canvas: Canvas, frontier: Frontier, measure: str) -> None:
    agents = list(frontier["agents"].values())
    axes = placed_axes(figure, canvas, top=26, bottom=canvas.height - 48)
    low, high = agents[0]["mean"], agents[-1]["mean"]
    is_logarithmic = low > 0 and high / low >= _LOGARITHMIC_FROM
    if is_logarithmic:
        decades = math.log10(high / low)
        axes.set_xscale("log")
        axes.set_xlim(low / 10 ** (decades / 10), high * 10 ** (decades / 6))
        is_sparse = decades * 3 > canvas.width / 80
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if is_sparse else (1, 2, 5), numticks=10))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.set_xlim(-high / 40, high * 1.15)
        axes.xaxis.set_major_locator(MaxNLocator(canvas.width // 110 + 1, steps=[1, 2, 5, 10]))
    amount_ticks(axes.xaxis, agents[0]["unit"])
    axes.set_xlabel(f"Mean {measure} of an attempt" + (" (log scale)" if is_logarithmic else ""))
    rate_axis(axes)
    caption(axes, "Pass rate by task")

    best = [(one["mean"], one["pass_rate_by_task"]) for one in agents if one["on_frontier"]]
    if best:
        axes.plot(*zip(*best, strict=True), "-o", color=COLOUR["passed"], linewidth=2, markersize=8, zorder=3)
    if rest := [(one["mean"], one["pass_rate_by_task"]) for one in agents if not one["on_frontier"]]:
        axes.plot(*zip(*rest, strict=True), "s", color=COLOUR["muted"], markersize=7, fillstyle="none")
    names = _without_providers(list(frontier["agents"]))
    # Agents that fail at once crowd into one corner, so they share a label.
    idle = [place for place, one in enumerate(agents) if not one["pass_rate_by_task"]]
    for place in idle if len(idle) > 2 else ():
        names[place] = f"{len(idle)} pass nothing" if place == idle[-1] else ""
    marks = [
        (name, one["mean"], one["pass_rate_by_task"], one["on_frontier"])
        for name, one in zip(names, agents, strict=True)
    ]
    _name_marks(axes, canvas, marks)
