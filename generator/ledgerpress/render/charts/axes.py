"""What the charts' axes have in common."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ledgerpress.model.display import count
from ledgerpress.render.charts.svg import Canvas

LEFT_MARGIN = 48
CHARACTER_WIDTH = 7.4


def placed_axes(figure: Figure, canvas: Canvas, *, top: int, bottom: int) -> Axes:
    """`top` and `bottom` are pixels from the canvas's top edge."""
    width, height = canvas.width, canvas.height
    left, right = LEFT_MARGIN / width, 1 - 14 / width
    return figure.add_axes((left, 1 - bottom / height, right - left, (bottom - top) / height))


def rate_axis(axes: Axes) -> None:
    axes.set_ylim(-0.05, 1.05)
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])


def caption(axes: Axes, text: str) -> None:
    axes.annotate(text, (0, 1), (4 - LEFT_MARGIN, 12), "axes fraction", "offset points", weight="bold")


def compact(number: int) -> str:
    if number >= 10**6:
        return f"{number / 10**6:g}M"
    return f"{number / 1000:g}k" if number >= 10_000 else count(number)
