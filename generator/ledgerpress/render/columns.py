"""The shapes of the small charts of goals and agents. A site has hundreds, too many for matplotlib."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from ledgerpress.model.display import percent
from ledgerpress.model.published.tallies import TallyFigures

_STRIP_HEIGHT = 16
_STRIP_STEP = 6


class Block(NamedTuple):
    """Part of a stacked column, in percent of the chart."""

    verdict: str
    x: str
    y: str
    width: str
    height: str


class Columns(NamedTuple):
    blocks: list[Block]
    tallest: str
    """The period with the most rows, which sets the scale."""


@lru_cache(4096)
def _percent(fraction: float) -> str:
    return f"{fraction * 100:.4g}%"


def stacked_columns(by_period: Mapping[str, TallyFigures], axis: Sequence[str]) -> Columns:
    tallest = max(by_period, key=lambda period: by_period[period]["rows"])
    scale, slot = by_period[tallest]["rows"], 1 / len(axis)

    def blocks() -> Iterator[Block]:
        for period, tally in by_period.items():
            left, top = (axis.index(period) + 0.14) * slot, scale
            for verdict in ("passed", "failed", "untested"):
                if rows := tally[verdict]:
                    top -= rows
                    yield Block(verdict, *map(_percent, (left, top / scale, 0.72 * slot, rows / scale)))

    return Columns(list(blocks()), tallest)


def strip(by_period: Mapping[str, TallyFigures], periods: Sequence[str]) -> Markup:
    """Draws a column for each of `periods` that has a tested row, filled as far as its rows passed."""
    tested, passed, rates = [], [], []
    for place, period in enumerate(periods):
        if period in by_period and (rate := by_period[period]["pass_rate"]) is not None:
            # Only a rate of none or all leaves a column empty or full.
            height = (
                rate * _STRIP_HEIGHT
                if rate in (0, 1)
                else min(max(round(rate * _STRIP_HEIGHT), 1), _STRIP_HEIGHT - 1)
            )
            tested.append(f"M{place * _STRIP_STEP + 2} {_STRIP_HEIGHT}V0")
            passed += [f"M{place * _STRIP_STEP + 2} {_STRIP_HEIGHT}v-{height:g}"] if rate else []
            rates.append(percent(rate))
    if not rates:
        return Markup()
    width = len(periods) * _STRIP_STEP
    label = (
        f"Pass rate {rates[0]} at first, and {rates[-1]} at last" if rates[1:] else f"Pass rate {rates[0]}"
    )
    return Markup(
        f'<svg class="lp-strip" viewBox="0 0 {width} {_STRIP_HEIGHT}" width="{width}" role="img" '
        f'aria-label="{label}"><path d="{"".join(tested)}"/><path d="{"".join(passed)}"/></svg>'
    )
