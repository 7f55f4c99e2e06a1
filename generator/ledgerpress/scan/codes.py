"""Numbers for names, in order of first sight."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count, islice
from typing import Any, Generic, TypeVar

import numpy as np

from ledgerpress.scan.columns import Column

Key = TypeVar("Key", bound=Hashable)


class Codes(defaultdict[Key, int], Generic[Key]):
    """Numbers its keys from 1 in order of first sight. 0 stands for none."""

    def __init__(self, keys: Iterable[Key] = ()) -> None:
        codes = count(1)
        super().__init__(codes.__next__, zip(keys, codes, strict=False))
        self._keys: list[Key] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Codes, (list(self),)

    def of_each(self, keys: Iterable[Key]) -> Column:
        """The code of each key. A new key gets the next one."""
        return np.fromiter(map(self.__getitem__, keys), np.uint32)

    def in_order(self) -> list[Key]:
        """The keys in order of code."""
        if added := len(self) - len(self._keys):
            self._keys += reversed(list(islice(reversed(self), added)))
        return self._keys

    def key(self, code: int) -> Key:
        return (self._keys if code <= len(self._keys) else self.in_order())[code - 1]

    def ranks(self) -> Column:
        """An array indexed by code, of each key's place in sorted order."""
        keys: list[Any] = self.in_order()
        ranks = np.zeros(len(keys) + 1, np.int64)
        ranks[1:][sorted(range(len(keys)), key=keys.__getitem__)] = np.arange(len(keys))
        return ranks
