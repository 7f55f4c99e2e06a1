"""What the codes in a table of rows stand for."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ledgerpress.failures import Diagnosis
from ledgerpress.scan.columns import Column
from ledgerpress.scan.messages import Messages, Signatures

Key = TypeVar("Key", bound=Hashable)


class Codes(defaultdict[Key, int], Generic[Key]):
    """Numbers its keys from 1 in order of first sight. 0 stands for none."""

    def __init__(self) -> None:
        super().__init__(count(1).__next__)
        self._keys: list[Key] = []

    def of_each(self, keys: Iterable[Key]) -> Column:
        return np.fromiter(map(self.__getitem__, keys), np.uint32)

    def in_order(self) -> list[Key]:
        if added := len(self) - len(self._keys):
            self._keys += reversed(list(islice(reversed(self), added)))
        return self._keys

    def key(self, code: int) -> Key:
        return (self._keys if code <= len(self._keys) else self.in_order())[code - 1]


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
    first_line: Messages = field(default_factory=Messages)
    signature: Signatures = field(default_factory=Signatures)
    extra: Codes[Extra] = field(default_factory=Codes)

    def diagnosed(self, found: Diagnosis) -> tuple[int, int]:
        """The codes of its first line and its signature."""
        return self.first_line.code(found.first_line_id, found.first_line), self.signature.code_of(found)

    def close(self) -> None:
        """After the last row."""
        self.first_line.close()
        self.signature.close()

    def size(self, column: str) -> int:
        """Of an array with a place for each code, and for 0."""
        return len(getattr(self, column)) + 1

    def namer(self, column: str) -> Callable[[int], str]:
        """What figures call a code: a task's own name, a signature's or first line's id, else the name."""
        if column == "task":
            return lambda code: self.task.key(code)[1]
        table: Messages | Codes[str] = getattr(self, column)
        return table.id if isinstance(table, Messages) else table.key
