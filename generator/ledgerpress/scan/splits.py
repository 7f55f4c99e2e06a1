"""What a study needs of a row besides the usual fields: kept by the scan, and read back as columns."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ledgerpress.failures import strip_colour
from ledgerpress.model.display import shortened
from ledgerpress.model.entries import NO_NAME, Row
from ledgerpress.model.field_paths import as_name, getter
from ledgerpress.model.rules import Rules, Study
from ledgerpress.model.verdicts import verdict_table, verdict_word
from ledgerpress.scan.columns import UNTESTED, VERDICT_CODE, Column
from ledgerpress.scan.names import Codes, Extra, Names
from ledgerpress.scan.rows import Rows

_REASONS_KEPT = 20_000
_REASON_CHARACTERS = 300


class ExtraReader:
    def __init__(self, rules: Rules) -> None:
        self._by = [getter(path) for path in rules.study.by.values()]
        self._bars = [getter(path) for path in rules.study.bars.values()]
        self._verdicts = verdict_table(rules.mapping.verdicts)
        self._reasons: set[str] = set()
        self.reads_every_row = bool(self._by or self._bars)

    def wants(self, row: Row) -> bool:
        return self.reads_every_row or (row.passed is None and bool(row.run))

    def read(self, row: Row) -> Extra:
        is_untested = row.passed is None
        return Extra(
            by=tuple([as_name(get(row.fields)) or NO_NAME for get in self._by]),
            bars=tuple([UNTESTED if is_untested else self._verdict(get(row.fields)) for get in self._bars]),
            reason=reason_in(row.why) if is_untested and row.run else None,
        )

    def _verdict(self, value: Any) -> int:
        is_word = isinstance(value, str | int | float)
        return VERDICT_CODE[self._verdicts.get(verdict_word(value))] if is_word else UNTESTED

    def bounded(self, extra: Extra) -> Extra:
        """Without its reason, if that is new and too many are kept. Call it in the ledger's order."""
        if extra.reason is None:
            return extra
        if len(self._reasons) < _REASONS_KEPT:
            self._reasons.add(extra.reason)
        return extra if extra.reason in self._reasons else extra._replace(reason=None)


def reason_in(why: str) -> str:
    return shortened(" ".join(strip_colour(why).split()), _REASON_CHARACTERS)


class Split(NamedTuple):
    """A way to divide rows into named groups."""

    codes: Callable[[Rows], Column]
    name: Callable[[int], str]

    def tested_names(self, rows: Rows) -> set[str]:
        return set(map(self.name, np.unique(self.codes(rows.tested())).tolist()))


def _field_split(names: Names, position: int) -> Split:
    values = Codes[str]()
    by_extra = np.array([0, *(values[extra.by[position]] for extra in names.extra)])
    return Split(lambda rows: by_extra[rows["extra"]], values.key)


class Columns:
    """The fields that the settings name, for any of a scan's rows."""

    def __init__(self, names: Names, study: Study) -> None:
        self.study = study
        self.agent = Split(lambda rows: rows["agent"], names.agent.key)
        self.by = {name: _field_split(names, position) for position, name in enumerate(study.by)}
        self._bars = {
            name: np.array([UNTESTED, *(extra.bars[position] for extra in names.extra)], np.uint8)
            for position, name in enumerate(study.bars)
        }

    def on_other_bars(self, rows: Rows) -> Iterator[tuple[str, Rows]]:
        """The same rows, with each other bar's verdict as their own."""
        for name, by_extra in self._bars.items():
            yield name, rows.with_verdicts(by_extra[rows["extra"]])

    def never_tested(self, rows: Rows) -> dict[str, list[str]]:
        """The planned agents, and values of other fields, that have no tested row here."""
        splits, absent = {"agent": self.agent, **self.by}, {}
        for field, planned in self.study.planned.items():
            tested = splits[field].tested_names(rows)
            if names := [name for name in planned if name not in tested]:
                absent[field] = names
        return absent
