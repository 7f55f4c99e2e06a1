"""Rows by period of time, on one axis that the whole ledger shares."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ledgerpress.analysis.rows import Column, Rows
from ledgerpress.model.figures import Json, tally_figures
from ledgerpress.model.tally import Tally

_MOST_PERIODS = 92
_DAY = 86_400
# NumPy's weeks start on Thursday, as 1970 did; this shift makes them start on Monday.
_UNITS = {"hour": ("h", 0), "day": ("D", 0), "week": ("W", 3 * _DAY), "month": ("M", 0), "year": ("Y", 0)}
_LABEL_LENGTH = {"hour": 16, "day": 10, "week": 10, "month": 7, "year": 4}


def timestamp(seconds: int) -> str:
    return f"{np.datetime64(seconds, 's')}Z"


def span_figures(span: tuple[int, int] | None) -> Json:
    return (
        {"first": timestamp(span[0]), "last": timestamp(span[1])} if span else {"first": None, "last": None}
    )


def time_span(rows: Rows) -> tuple[int, int] | None:
    times = rows["time"][rows["time"] > 0]
    return (int(times.min()), int(times.max())) if len(times) else None


def _periods(times: Column, unit: str) -> Column:
    code, shift = _UNITS[unit]
    return (
        (times.astype(np.int64) + shift)
        .astype("datetime64[s]")
        .astype(f"datetime64[{code}]")
        .astype(np.int64)
    )


@dataclass(frozen=True)
class TimeAxis:
    unit: str
    first: int
    length: int

    @classmethod
    def covering(cls, rows: Rows) -> "TimeAxis":
        """The finest unit that keeps a chart readable."""
        span = time_span(rows)
        if span is None:
            return cls("day", 0, 0)
        for unit in _UNITS:
            first, last = _periods(np.array(span), unit).tolist()
            if last - first < _MOST_PERIODS:
                break
        return cls(unit, first, last - first + 1)

    def labels(self) -> list[str]:
        code, shift = _UNITS[self.unit]
        starts = (np.arange(self.length) + self.first).astype(f"datetime64[{code}]").astype("datetime64[s]")
        seconds = (starts.astype(np.int64) - shift).tolist()
        return [timestamp(start)[: _LABEL_LENGTH[self.unit]].replace("T", " ") for start in seconds]


class Trends:
    def __init__(self, rows: Rows) -> None:
        self._axis = TimeAxis.covering(rows)
        self.unit = self._axis.unit
        self.labels = self._axis.labels()

    def tallies(self, rows: Rows) -> Iterator[tuple[str, Tally]]:
        """The periods that hold any of these rows, in order."""
        dated = rows.where(rows["time"] > 0)
        for period, tally in dated.tallies_by(_periods(dated["time"], self.unit)).items():
            yield self.labels[period - self._axis.first], tally

    def by_period(self, rows: Rows) -> Json:
        return {label: tally_figures(tally) for label, tally in self.tallies(rows)}

    def figures(self, rows: Rows, without_suspects: Rows) -> Json:
        """Every period of the axis, empty ones too."""
        whole, sound = dict(self.tallies(rows)), dict(self.tallies(without_suspects))
        return {
            "unit": self.unit,
            "undated": int(np.count_nonzero(rows["time"] == 0)),
            "periods": {
                label: tally_figures(whole.get(label, Tally()))
                | {"without_suspects": tally_figures(sound.get(label, Tally()))}
                for label in self.labels
            },
        }
