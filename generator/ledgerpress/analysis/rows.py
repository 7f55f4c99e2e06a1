"""A ledger's rows as a table of small integers, and the few ways in which figures group them.

Names are held once and a check's output not at all, so a million rows take about 50 MB, and any prefix or
range of the ledger is a slice.
"""

import struct
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ledgerpress.model.rules import Blame
from ledgerpress.model.tally import Tally

PASSED, FAILED, UNTESTED = 0, 1, 2
VERDICT_CODE = {True: PASSED, False: FAILED, None: UNTESTED}

_COLUMNS = {
    "line": "I",
    "verdict": "B",
    "time": "I",  # 0 when the row has no usable time
    "goal": "I",
    "task": "I",
    "agent": "I",
    "run": "I",
    "stage": "I",
    "claimed": "B",  # a verdict code
    "contradicts_exit": "B",
    "first_line": "I",
    "signature": "I",
    "output": "Q",  # a digest of `why`, for passes in a goal that has not failed yet
    "extra": "I",  # 0 unless the study settings name a field, or the row is an untested one of a run
}
ROW_STRUCT = struct.Struct("<" + "".join(_COLUMNS.values()))
ROW_DTYPE = np.dtype([(name, "<" + code) for name, code in _COLUMNS.items()])

Key = TypeVar("Key", bound=Hashable)
Column = NDArray[Any]


class Codes(dict[Key, int], Generic[Key]):
    """Numbers its keys from 1 in order of first sight. 0 stands for none."""

    def __init__(self) -> None:
        self._keys: list[Key] = []

    @classmethod
    def of(cls, distinct_keys: list[Key]) -> "Codes[Key]":
        codes = cls()
        codes._keys = distinct_keys
        codes.update(zip(distinct_keys, range(1, len(distinct_keys) + 1), strict=True))
        return codes

    def __missing__(self, key: Key) -> int:
        self._keys.append(key)
        code = self[key] = len(self._keys)
        return code

    def key(self, code: int) -> Key:
        return self._keys[code - 1]


class FirstLine(NamedTuple):
    id: str
    text: str


class Signature(NamedTuple):
    id: str
    text: str
    cause: str
    blame: Blame
    rule: str


class Extra(NamedTuple):
    by: tuple[str, ...]
    bars: tuple[int, ...]
    """Verdict codes."""
    reason: str | None
    """Why the row is untested."""


@dataclass
class Names:
    goal: Codes[str] = field(default_factory=Codes)
    task: Codes[tuple[str, str]] = field(default_factory=Codes)
    """(goal, task): the same name under two goals is two tasks."""
    agent: Codes[str] = field(default_factory=Codes)
    run: Codes[str] = field(default_factory=Codes)
    stage: Codes[str] = field(default_factory=Codes)
    first_line: Codes[FirstLine] = field(default_factory=Codes)
    signature: Codes[Signature] = field(default_factory=Codes)
    extra: Codes[Extra] = field(default_factory=Codes)

    def of(self, column: str, code: int) -> str:
        """What figures call this code: a task's own name, a signature's or first line's id, else the name."""
        key = getattr(self, column).key(code)
        name: str = key[1] if column == "task" else key if isinstance(key, str) else key.id
        return name

    def all_of(self, column: str) -> list[str]:
        """`of` for every code, indexed by code."""
        return ["", *(self.of(column, code) for code in getattr(self, column).values())]


class Rows:
    """Some of a ledger's rows, in the ledger's order. A column of a selection is gathered when first used."""

    def __init__(self, columns: dict[str, Column], names: Names, chosen: Column | None = None) -> None:
        self._columns = columns
        self._chosen = chosen
        self._gathered: dict[str, Column] = columns if chosen is None else {}
        self.names = names

    def __len__(self) -> int:
        return len(self._columns["line"] if self._chosen is None else self._chosen)

    def __getitem__(self, column: str) -> Column:
        if column not in self._gathered:
            self._gathered[column] = self._columns[column][self._chosen]
        return self._gathered[column]

    def where(self, selection: Column | slice) -> "Rows":
        """By a slice, a mask or an array of positions."""
        if self._chosen is not None:
            return Rows(self._columns, self.names, self._chosen[selection])
        if isinstance(selection, slice):
            return Rows({name: column[selection] for name, column in self._columns.items()}, self.names)
        return Rows(
            self._columns, self.names, np.flatnonzero(selection) if selection.dtype == bool else selection
        )

    def with_verdicts(self, verdicts: Column) -> "Rows":
        return Rows({name: self[name] for name in self._columns} | {"verdict": verdicts}, self.names)

    def having(self, column: str, code: int) -> "Rows":
        return self.where(self[column] == code)

    def among(self, column: str, codes: Iterable[int]) -> Column:
        return np.isin(self[column], list(codes))

    def tested(self) -> "Rows":
        return self.where(self["verdict"] != UNTESTED)

    def failed(self) -> "Rows":
        return self.having("verdict", FAILED)

    def lines(self) -> list[int]:
        lines: list[int] = self["line"].tolist()
        return lines

    def tally(self) -> Tally:
        return Tally(*np.bincount(self["verdict"], minlength=3).tolist())

    def distinct(self, column: str) -> int:
        return len(distinct_values(self[column]))

    def verdict_counts(self, keys: Column) -> tuple[Column, Column]:
        """The distinct keys in order, and for each its passed, failed and untested rows."""
        if len(keys) and keys.min() >= 0 and keys.max() <= 2 * len(keys) + 1000:
            # Codes are dense, so counting beats sorting.
            counts = np.bincount(
                keys.astype(np.intp) * 3 + self["verdict"], minlength=3 * (int(keys.max()) + 1)
            )
            distinct = np.flatnonzero(counts[0::3] + counts[1::3] + counts[2::3])
            return distinct, counts.reshape(-1, 3)[distinct]
        distinct, position = np.unique(keys, return_inverse=True)
        counts = np.bincount(position * 3 + self["verdict"], minlength=3 * len(distinct))
        return distinct, counts.reshape(-1, 3)

    def tallies_by(self, keys: Column) -> dict[int, Tally]:
        distinct, counts = self.verdict_counts(keys)
        return {key: Tally(*row) for key, row in zip(distinct.tolist(), counts.tolist(), strict=True)}

    def tallies(self, column: str) -> dict[int, Tally]:
        return self.tallies_by(self[column])

    def largest_first(self, column: str, most: int | None = None) -> dict[int, Tally]:
        """Ties go by name, so that no order depends on how the ledger was read."""
        codes, counts = self.verdict_counts(self[column])
        sizes = counts.sum(axis=1)
        if most is not None and len(codes) > most:
            in_reach = sizes >= np.partition(sizes, -most)[-most]
            codes, counts, sizes = codes[in_reach], counts[in_reach], sizes[in_reach]
        names = [self.names.of(column, code) for code in codes.tolist()]
        ranked = sorted(zip((-sizes).tolist(), names, codes.tolist(), counts.tolist(), strict=True))
        return {code: Tally(*row) for _, _, code, row in ranked[:most]}

    def pair(self, high: str, low: str) -> Column:
        """One key for each combination of two columns; `unpair` takes it apart."""
        keys: Column = self[high].astype(np.int64) << 32 | self[low]
        return keys

    def distinct_by(self, column: str, counted: str) -> dict[int, int]:
        codes, counts = np.unique(distinct_values(self.pair(column, counted)) >> 32, return_counts=True)
        return dict(zip(codes.tolist(), counts.tolist(), strict=True))

    def spans(self, column: str, measured: str) -> dict[int, tuple[int, int]]:
        """For each code, the least and greatest value of `measured` other than 0."""
        keys = np.sort(self.pair(column, measured)[self[measured] > 0])
        codes, starts, counts = np.unique(keys >> 32, return_index=True, return_counts=True)
        values = keys & 0xFFFFFFFF
        bounds = zip(values[starts].tolist(), values[starts + counts - 1].tolist(), strict=True)
        return dict(zip(codes.tolist(), bounds, strict=True))

    def latest_by(self, keys: Column) -> "Rows":
        """The last row for each key."""
        order = stable_order(keys)
        in_order = keys[order]
        return self.where(np.sort(order[np.append(in_order[1:] != in_order[:-1], True)[: len(order)]]))

    def split(self, column: str, codes: Iterable[int] | None = None) -> Iterator[tuple[int, "Rows"]]:
        """The rows of each code given, or of every code present."""
        order = stable_order(self[column])
        in_order = self[column][order]
        wanted = distinct_values(in_order) if codes is None else np.array(list(codes), in_order.dtype)
        starts, ends = np.searchsorted(in_order, wanted), np.searchsorted(in_order, wanted, side="right")
        for code, start, end in zip(wanted.tolist(), starts.tolist(), ends.tolist(), strict=True):
            yield code, self.where(order[start:end])


def distinct_values(values: Column) -> Column:
    """In order. Several times quicker than np.unique, which hashes."""
    in_order = np.sort(values)
    distinct: Column = in_order[np.append(True, in_order[1:] != in_order[:-1])[: len(in_order)]]
    return distinct


def stable_order(keys: Column) -> Column:
    """As a stable argsort, by one plain sort of each key with its position where both fit in 64 bits."""
    if keys.dtype.itemsize > 4 or keys.dtype.kind != "u":
        return np.argsort(keys, kind="stable")
    order: Column = np.sort(keys.astype(np.uint64) << 32 | np.arange(len(keys), dtype=np.uint64)) & 0xFFFFFFFF
    return order.astype(np.intp)


def unpair(key: int) -> tuple[int, int]:
    return key >> 32, key & 0xFFFFFFFF
