"""Ways to divide a scan's rows that the settings name: by a field's value, and by another bar."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ledgerpress.failures import strip_colour
from ledgerpress.model.display import shortened
from ledgerpress.model.rules import Study
from ledgerpress.scan.columns import Column
from ledgerpress.scan.names import Names
from ledgerpress.scan.rows import Rows

_REASON_CHARACTERS = 300


def reason_in(why: str) -> str:
    """An untested row's output as one short line, which says why it was not tested."""
    return shortened(" ".join(strip_colour(why).split()), _REASON_CHARACTERS)


class Split(NamedTuple):
    """A way to divide rows into named groups."""

    codes: Callable[[Rows], Column]
    name: Callable[[int], str]

    def tested_names(self, rows: Rows) -> set[str]:
        return set(map(self.name, np.unique(self.codes(rows.tested())).tolist()))


def split_by(names: Names, column: str) -> Split:
    return Split(lambda rows: rows[column], names.namer(column))


class Columns:
    """The fields that the settings name, for any of a scan's rows."""

    def __init__(self, names: Names, study: Study) -> None:
        self.study = study
        self.agent = split_by(names, "agent")
        self.by = {name: split_by(names, f"by.{name}") for name in study.by}

    def on_other_bars(self, rows: Rows) -> Iterator[tuple[str, Rows]]:
        """The same rows, with each other bar's verdict as their own."""
        for name in self.study.bars:
            yield name, rows.with_verdicts(rows[f"bar.{name}"])

    def never_tested(self, rows: Rows) -> dict[str, list[str]]:
        """The planned agents, and values of other fields, that have no tested row here."""
        splits, absent = {"agent": self.agent, **self.by}, {}
        for field, planned in self.study.planned.items():
            tested = splits[field].tested_names(rows)
            if names := [name for name in planned if name not in tested]:
                absent[field] = names
        return absent
