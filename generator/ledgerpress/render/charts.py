"""The matplotlib charts. Their titles, legends and text alternatives are in the templates."""

import math
from collections import Counter
from functools import partial
from typing import NamedTuple

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from ledgerpress.model.display import count, one_line, shortened
from ledgerpress.model.figures import Json
from ledgerpress.render.chart_svg import COLOUR, Canvas, inline_chart

_LEFT_MARGIN = 48
_LABELS_PER_KIND = 3
_CHARACTER_WIDTH = 7.4
_LABEL_HEIGHT = 16


def placed_axes(figure: Figure, canvas: Canvas, *, top: int, bottom: int) -> Axes:
    """`top` and `bottom` are pixels from the canvas's top edge."""
    width, height = canvas.width, canvas.height
    left, right = _LEFT_MARGIN / width, 1 - 14 / width
    return figure.add_axes((left, 1 - bottom / height, right - left, (bottom - top) / height))


def rate_axis(axes: Axes) -> None:
    axes.set_ylim(-0.05, 1.05)
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])


def caption(axes: Axes, text: str) -> None:
    axes.annotate(text, (0, 1), (4 - _LEFT_MARGIN, 12), "axes fraction", "offset points", weight="bold")


def _draw_trend(figure: Figure, canvas: Canvas, trend: Json, has_suspects: bool) -> None:
    periods = list(trend["periods"].values())
    positions = range(len(periods))
    rates = placed_axes(figure, canvas, top=26, bottom=canvas.height - 154)
    volume = placed_axes(figure, canvas, top=canvas.height - 112, bottom=canvas.height - 28)

    def line(groups: list[Json], colour: str, marker_size: int, style: str) -> None:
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
    caption(rates, "Pass rate")
    rates.set_xticks([])
    rates.spines["bottom"].set_visible(False)

    filled = [(x, period) for x, period in enumerate(periods) if period["rows"]]
    base = [0] * len(filled)
    for verdict in ("passed", "failed", "untested"):
        heights = [period[verdict] for _, period in filled]
        if any(heights):
            volume.bar([x for x, _ in filled], heights, 0.72, base, color=COLOUR[verdict])
            base = [below + height for below, height in zip(base, heights, strict=True)]
    caption(volume, f"Rows per {trend['unit']}")
    volume.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    volume.yaxis.set_major_formatter(lambda value, _: compact(int(value)))
    label_width = len(next(iter(trend["periods"]))) * _CHARACTER_WIDTH + 45
    step = math.ceil(len(periods) / max(1, (canvas.width - _LEFT_MARGIN) // label_width))
    ticks = positions[step // 2 : len(periods) - step // 3 : step]
    volume.set_xticks(ticks, [list(trend["periods"])[x] for x in ticks])
    for axes in (rates, volume):
        axes.set_xlim(-0.6, len(periods) - 0.4)


def compact(number: int) -> str:
    if number >= 10**6:
        return f"{number / 10**6:g}M"
    return f"{number / 1000:g}k" if number >= 10_000 else count(number)


def trend_chart(figures: Json) -> Markup:
    has_suspects = bool(figures["without_suspects"]["suspects"])
    return inline_chart("trend", partial(_draw_trend, trend=figures["trend"], has_suspects=has_suspects))


class _Point(NamedTuple):
    name: str
    tested: int
    passed: int

    @property
    def rate(self) -> float:
        return self.passed / self.tested


def _label(axes: Axes, canvas: Canvas, point: _Point, colour: str, taken: list[tuple[float, ...]]) -> None:
    """Name a point, in the first place towards the middle of the chart that no other label has."""
    name = shortened(one_line(point.name), canvas.width // 22)
    text = f"{name}: {count(point.passed)} of {count(point.tested)}"
    x, y = axes.transData.transform((point.tested, point.rate)) * 72 / axes.figure.dpi
    width = len(text) * _CHARACTER_WIDTH
    left = max(_LEFT_MARGIN, min(x - width / 2, canvas.width - width - 4))
    direction = -1 if point.rate > 0.5 else 1
    middle = y + direction * 20
    while any(left < r and l < left + width and abs(middle - m) < _LABEL_HEIGHT for l, r, m in taken):  # noqa: E741
        middle += direction * _LABEL_HEIGHT
    taken.append((left, left + width, middle))
    axes.annotate(
        text,
        (point.tested, point.rate),
        (left + width / 2 - x, middle - y),
        textcoords="offset points",
        ha="center",
        va="center",
        color=COLOUR[colour],
        weight="bold",
    )


def _draw_sizes(
    figure: Figure,
    canvas: Canvas,
    points: list[_Point],
    suspect: set[str],
    hopeless: set[str],
    overall: float,
) -> None:
    axes = placed_axes(figure, canvas, top=26, bottom=canvas.height - 48)
    largest = max(point.tested for point in points)
    axes.set_xscale("log")
    axes.set_xlim(0.8, max(largest * 1.35, 6))
    steps = (1, 2, 5) if math.log10(largest + 1) * 3 * 36 < canvas.width - _LEFT_MARGIN else (1,)
    ticks = [
        step * 10**power for power in range(10) for step in steps if step * 10**power <= axes.get_xlim()[1]
    ]
    axes.set_xticks(ticks, [compact(tick) for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("Tested rows (logarithmic scale)")
    rate_axis(axes)
    caption(axes, "Pass rate")
    axes.axhline(overall, color=COLOUR["muted"], linewidth=1, linestyle="--")

    # Points that nearly coincide are one larger dot, so that none hides and the file stays small.
    dots = Counter(
        (round(math.log10(point.tested), 2), round(point.rate, 2))
        for point in points
        if point.name not in suspect and point.name not in hopeless
    )
    for size, group in _by_dot_size(dots).items():
        xs, ys = [10**x for x, _ in group], [y for _, y in group]
        axes.plot(xs, ys, "o", markersize=size, color=COLOUR["passed"], alpha=0.6, markeredgewidth=0)
    taken: list[tuple[float, ...]] = []
    for names, marker, colour, size in ((suspect, "^", "warning", 14), (hopeless, "X", "text", 10)):
        marked = [point for point in points if point.name in names]
        xs, ys = [point.tested for point in marked], [point.rate for point in marked]
        axes.plot(xs, ys, marker, markersize=size, color=COLOUR[colour], markeredgewidth=0, clip_on=False)
        for point in marked[:_LABELS_PER_KIND]:
            _label(axes, canvas, point, colour, taken)


def _by_dot_size(dots: Counter[tuple[float, float]]) -> dict[int, list[tuple[float, float]]]:
    sizes: dict[int, list[tuple[float, float]]] = {}
    for place, points in dots.items():
        sizes.setdefault(min(16, round(7 + 1.8 * math.log2(points))), []).append(place)
    return sizes


def size_chart(figures: Json, kind: str) -> Markup:
    """Size against pass rate, for `goals` or `agents`."""
    groups = figures[kind]
    points = [
        _Point(name, group["tested"], group["passed"]) for name, group in groups.items() if group["tested"]
    ]
    if kind == "goals":
        suspect, hopeless = (
            set(figures["findings"].get(code, ())) for code in ("never-fails", "never-passes")
        )
    else:
        suspect, hopeless = {name for name, agent in groups.items() if agent["mostly_suspect"]}, set()
    overall = figures["totals"]["pass_rate"]
    return inline_chart(
        kind, partial(_draw_sizes, points=points, suspect=suspect, hopeless=hopeless, overall=overall)
    )
