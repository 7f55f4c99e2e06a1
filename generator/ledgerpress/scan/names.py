"""What the codes in a table of rows stand for."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import count, islice
from typing import Any, Generic, TypeVar

import numpy as np

from ledgerpress.scan.columns import Column
from ledgerpress.scan.messages import Messages, Signatures

Key = TypeVar("Key", bound=Hashable)


class Codes(defaultdict[Key, int], Generic[Key]):
    """Numbers its keys from 1 in order of first sight. 0 stands for none."""

    def __init__(self) -> None:
        super().__init__(count(1).__next__)
        self._keys: list[Key] = []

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


class Names:
    """For each column of codes, the table that says what they stand for."""

    def __init__(self) -> None:
        self.texts: defaultdict[str, Codes[str]] = defaultdict(Codes)
        """By column, for every column whose codes stand for plain text."""
        self.goal, self.agent = self.texts["goal"], self.texts["agent"]
        self.run, self.stage = self.texts["run"], self.texts["stage"]
        self.task = Codes[tuple[str, str]]()
        """(goal, task): the same name under two goals is two tasks."""
        self.first_line = Messages()
        self.signature = Signatures()

    def close(self) -> None:
        """Frees what is needed only while rows are being added."""
        self.first_line.close()
        self.signature.close()

    def _table(self, column: str) -> Any:
        return getattr(self, column) if column in ("task", "first_line", "signature") else self.texts[column]

    def size(self, column: str) -> int:
        """The length of an array that has a place for each of the column's codes, and for 0."""
        return len(self._table(column)) + 1

    def namer(self, column: str) -> Callable[[int], str]:
        """A function from a code to its name in the figures. A signature or first line is named by its id."""
        if column == "task":
            return lambda code: self.task.key(code)[1]
        table: Messages | Codes[str] = self._table(column)
        return table.id if isinstance(table, Messages) else table.key
