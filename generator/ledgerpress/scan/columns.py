"""The columns of a ledger's table of rows, each in the narrowest type that holds it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]

PASSED, FAILED, UNTESTED = 0, 1, 2
VERDICT_CODE = {True: PASSED, False: FAILED, None: UNTESTED}

# With the `struct` code of the widest value.
COLUMNS = {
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


class _GrowingColumn:
    def __init__(self) -> None:
        self._type: np.dtype[Any] = np.dtype(np.uint8)
        self._bytes = bytearray()

    def put(self, values: Column, start: int) -> None:
        if not (greatest := int(values.max(initial=0))):
            return
        if greatest > np.iinfo(self._type).max:
            narrow, self._type = np.frombuffer(self._bytes, self._type), np.min_scalar_type(greatest)
            self._bytes = bytearray(narrow.astype(self._type).data)
        self._bytes += bytes(start * self._type.itemsize - len(self._bytes))
        self._bytes += values.astype(self._type).data

    def whole(self, size: int) -> Column:
        written = np.frombuffer(self._bytes, self._type)
        if len(written) == size:
            return written
        # Zeros that are never written take no memory.
        column = np.zeros(size, self._type)
        column[: len(written)] = written
        return column


class GrowingTable:
    def __init__(self) -> None:
        self._columns = {name: _GrowingColumn() for name in COLUMNS}
        self._size = 0

    def extend(self, columns: Mapping[str, Column]) -> None:
        """A column that is left out is all zeros."""
        for name, values in columns.items():
            self._columns[name].put(values, self._size)
        self._size += len(columns["line"])

    def whole(self) -> dict[str, Column]:
        return {name: column.whole(self._size) for name, column in self._columns.items()}


def distinct_values(values: Column) -> Column:
    """In order. Several times quicker than np.unique, which hashes."""
    in_order = np.sort(values)
    distinct: Column = in_order[starts_anew(in_order)]
    return distinct


def starts_anew(values: Column) -> Column:
    """Whether each value differs from the one before it."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]


def unpair(key: int) -> tuple[int, int]:
    return key >> 32, key & 0xFFFFFFFF
