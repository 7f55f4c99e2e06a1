"""The sizes, colours and axes that the charts have in common."""

import re
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from ledgerpress.model.display import count
from ledgerpress.model.quantities import written_amount
from ledgerpress.model.units import Quantity

LEFT_MARGIN = 48
# Each role is drawn in a stand-in colour, which then becomes the CSS variable of that name.
_ROLES = (
    "text",
    "muted",
    "grid",
    "paper",
    "passed",
    "failed",
    "untested",
    "warning",
    "checker",
    "environment",
)
COLOUR = {role: f"#0101{index:02x}" for index, role in enumerate(_ROLES, 1)}


class Canvas(NamedTuple):
    """A chart's size in CSS pixels. Phones get their own, since text that is scaled down is unreadable."""

    name: str
    width: int
    height: int


def placed_axes(figure: Figure, canvas: Canvas, *, top: int, bottom: int) -> Axes:
    """Adds axes whose `top` and `bottom` are so many pixels from the canvas's top edge."""
    width, height = canvas.width, canvas.height
    left, right = LEFT_MARGIN / width, 1 - 14 / width
    return figure.add_axes((left, 1 - bottom / height, right - left, (bottom - top) / height))


def rate_axis(axes: Axes) -> None:
    axes.set_ylim(-0.05, 1.05)
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])


def caption(axes: Axes, text: str, rise: int = 12) -> None:
    axes.annotate(text, (0, 1), (4 - LEFT_MARGIN, rise), "axes fraction", "offset points", weight="bold")


def amount_ticks(axis: Axis, unit: str) -> None:
    """Writes an axis's ticks as amounts of a measure, without the zeros that show a figure's precision."""

    def tick(value: float, _: object) -> str:
        return re.sub(r"(\.[0-9]{2,}?)0+$", r"\1", written_amount(Quantity(unit), float(f"{value:.6g}")))

    axis.set_major_formatter(tick)


def compact(number: int) -> str:
    """Writes a number briefly for an axis, as in 25k or 1.5M."""
    if number >= 10**6:
        return f"{number / 10**6:g}M"
    return f"{number / 1000:g}k" if number >= 10_000 else count(number)
