"""Pass rate against cost, time or tokens, with each agent named and the frontier drawn."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ledgerpress.model.display import one_line
from ledgerpress.model.published.measures import Frontier
from ledgerpress.render.charts.axes import COLOUR, Canvas, amount_ticks, caption, placed_axes, rate_axis
from ledgerpress.render.charts.labels import Labels, cut

_MOST_NAMED = 24
# A name is cut shorter only where it has no room.
_NAME_LENGTHS = (36, 22, 14)
_LOGARITHMIC_FROM = 12


def _without_providers(names: Sequence[str]) -> list[str]:
    """Drops each name's prefix, such as `openai/`, if that leaves the names distinct."""
    lasts = [name.rpartition("/")[2] or name for name in names]
    return list(map(one_line, lasts if len(set(lasts)) == len(names) else names))


def _name_marks(axes: Axes, canvas: Canvas, marks: list[tuple[str, float, float, bool]]) -> None:
    """Names each mark that has room. Those on the frontier choose first."""
    labels = Labels(axes, canvas)
    labels.avoid([(value, rate) for _, value, rate, _ in marks], 5)
    labels.avoid_line([(value, rate) for _, value, rate, is_best in marks if is_best])
    for name, value, rate, is_best in sorted(marks, key=lambda mark: (not mark[3], -mark[2]))[:_MOST_NAMED]:
        if name:
            texts = [cut(name, limit) for limit in _NAME_LENGTHS]
            labels.name((value, rate), texts, "text" if is_best else "muted")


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
