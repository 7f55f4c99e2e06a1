"""The columns of a ledger's table of rows, and how they grow while it is read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]

PASSED, FAILED, UNTESTED = 0, 1, 2
VERDICT_CODE = {True: PASSED, False: FAILED, None: UNTESTED}


class _GrowingColumn:
    """Whole numbers, in the narrowest type that holds them, or real numbers.

    A row that has no value holds 0 in a column of whole numbers, and NaN in a column of real ones.
    """

    def __init__(self, *, is_real: bool) -> None:
        self._type: np.dtype[Any] = np.dtype(np.float64 if is_real else np.uint8)
        self._missing = np.nan if is_real else 0
        self._bytes = bytearray()

    def put(self, values: Column, start: int) -> None:
        if self._type.kind == "u":
            if not (greatest := int(values.max(initial=0))):
                return
            if greatest > np.iinfo(self._type).max:
                narrow, self._type = np.frombuffer(self._bytes, self._type), np.min_scalar_type(greatest)
                self._bytes = bytearray(narrow.astype(self._type).data)
        skipped = start - len(self._bytes) // self._type.itemsize
        self._bytes += np.full(skipped, self._missing, self._type).data
        self._bytes += values.astype(self._type).data

    def whole(self, size: int) -> Column:
        written = np.frombuffer(self._bytes, self._type)
        if len(written) == size:
            return written
        # Zeros that are never written take no memory.
        column = np.full(size, self._missing) if self._missing else np.zeros(size, self._type)
        column[: len(written)] = written
        return column


class GrowingTable:
    """Columns that grow a block of rows at a time. A block may leave out those in which it has no value."""

    def __init__(self) -> None:
        self._columns: dict[str, _GrowingColumn] = {}
        self._size = 0

    def extend(self, columns: Mapping[str, Column]) -> None:
        for name, values in columns.items():
            if name not in self._columns:
                self._columns[name] = _GrowingColumn(is_real=values.dtype.kind == "f")
            self._columns[name].put(values, self._size)
        self._size += len(columns["line"])

    def whole(self) -> dict[str, Column]:
        return {name: column.whole(self._size) for name, column in self._columns.items()}


def distinct_values(values: Column) -> Column:
    """The distinct values in order. This is several times quicker than np.unique, which hashes."""
    in_order = np.sort(values)
    distinct: Column = in_order[starts_anew(in_order)]
    return distinct


def numbered(values: Column) -> tuple[Column, int]:
    """Numbers the distinct whole numbers from 0, in order. Returns each one's number, and how many."""
    low, high = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    if high - low > 4 * len(values):
        return _numbered_by_sorting(values, high)
    offsets, is_present = values - low, np.zeros(high - low + 1, bool)
    is_present[offsets] = True
    return (np.cumsum(is_present) - 1)[offsets], int(is_present.sum())


def _numbered_by_sorting(values: Column, greatest: int) -> tuple[Column, int]:
    bits = len(values).bit_length()
    if greatest >> (63 - bits):
        distinct, numbers = np.unique(values, return_inverse=True)
        return numbers, len(distinct)
    # Sorting each value with its position in its low bits is several times quicker than np.argsort.
    packed = values.astype(np.int64) << bits
    packed |= np.arange(len(values))
    packed.sort()
    in_order = np.cumsum(starts_anew(packed >> bits))
    packed &= (1 << bits) - 1
    numbers = np.empty(len(values), np.intp)
    numbers[packed] = in_order - 1
    return numbers, int(in_order[-1])


def starts_anew(values: Column) -> Column:
    """Whether each value differs from the one before it."""
    is_new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    return is_new


def unpair(key: int) -> tuple[int, int]:
    """The two codes in a key that `Rows.pair` made."""
    return key >> 32, key & 0xFFFFFFFF
