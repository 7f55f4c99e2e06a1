"""The shapes of the small charts of goals and agents. A site has hundreds, too many for matplotlib."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ledgerpress.model.published.tallies import TallyFigures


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
