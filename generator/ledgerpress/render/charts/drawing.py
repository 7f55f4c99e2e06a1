"""Drawing a chart from plain values. Importing this is what costs matplotlib's start-up."""

from collections.abc import Callable
from typing import Any

from ledgerpress.render.charts import history, runs, sizes, trend
from ledgerpress.render.charts.svg import inline_chart

_DRAWINGS: dict[str, Callable[..., None]] = {
    "trend": trend.draw,
    "goals": sizes.draw,
    "agents": sizes.draw,
    "runs": runs.draw,
    "history": history.draw,
}


def work(name: str, *values: Any) -> str:
    return inline_chart(name, lambda figure, canvas: _DRAWINGS[name](figure, canvas, *values))
