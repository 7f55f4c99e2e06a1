"""What the codes in a table of rows stand for."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import count, islice
from operator import add
from typing import Any, Generic, TypeVar

import numpy as np

from ledgerpress.scan.columns import Column
from ledgerpress.scan.messages import Messages, Signatures

Key = TypeVar("Key", bound=Hashable)
_MARK_LENGTH = 5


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

    def ranks(self) -> Column:
        """An array indexed by code, of each key's place in sorted order."""
        keys: list[Any] = self.in_order()
        ranks = np.zeros(len(keys) + 1, np.int64)
        ranks[1:][sorted(range(len(keys)), key=keys.__getitem__)] = np.arange(len(keys))
        return ranks


class Tasks:
    """Numbers each (goal, task) from 1 in order of first sight. The same name under two goals is two tasks.

    A task is held as one text, its goal's code and then its name, which is found twice as fast as a pair.
    """

    def __init__(self, goals: Codes[str]) -> None:
        self._goals, self._codes = goals, Codes[str]()
        self._goal_by_code = array("I", [0])

    def __len__(self) -> int:
        return len(self._codes)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return map(self.key, range(1, len(self) + 1))

    def of_each(self, goals: Column, tasks: Sequence[str]) -> Column:
        """The code of each row's task, given the code of its goal. A new task gets the next one."""
        known = len(self)
        codes = self._codes.of_each(map(add, _marks(goals), tasks))
        is_new, new_goals = codes > known, np.zeros(len(self) - known, np.uint32)
        new_goals[codes[is_new] - (known + 1)] = goals[is_new]
        self._goal_by_code.frombytes(new_goals.tobytes())
        return codes

    def code(self, goal: str, task: str) -> int:
        """The code of a task, or 0 if no row has it."""
        [mark] = _marks(np.array([self._goals.get(goal, 0)]))
        return self._codes.get(mark + task, 0)

    def name(self, code: int) -> str:
        return self._codes.key(code)[_MARK_LENGTH:]

    def key(self, code: int) -> tuple[str, str]:
        return self._goals.key(self._goal_by_code[code]), self._codes.key(code)[_MARK_LENGTH:]

    def ranks(self) -> Column:
        """An array indexed by code, of each task's place in order of goal and then of name."""
        goals, texts = np.array(self._goal_by_code), ["", *self._codes.in_order()]
        # Sorting tasks that already stand with their goal's others is several times quicker.
        order = np.argsort(goals, kind="stable")[1:]
        order = np.array(sorted(order.tolist(), key=texts.__getitem__), np.intp)
        ranks = np.zeros(len(texts), np.int64)
        ranks[order[np.argsort(self._goals.ranks()[goals[order]], kind="stable")]] = np.arange(len(order))
        return ranks


def _marks(goals: Column) -> list[str]:
    """Each goal's code as a few ASCII characters other than NUL, six bits to each."""
    shifts = 6 * np.arange(_MARK_LENGTH, dtype=np.uint32)[::-1]
    digits = goals.astype(np.uint32)[:, None] >> shifts & 63 | 64
    marks: list[str] = digits.view(f"U{_MARK_LENGTH}").ravel().tolist()
    return marks


class Names:
    """For each column of codes, the table that says what they stand for."""

    def __init__(self) -> None:
        self.texts: defaultdict[str, Codes[str]] = defaultdict(Codes)
        """By column, for every column whose codes stand for plain text."""
        self.goal, self.agent = self.texts["goal"], self.texts["agent"]
        self.run, self.stage = self.texts["run"], self.texts["stage"]
        self.task = Tasks(self.goal)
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
            return self.task.name
        table: Messages | Codes[str] = self._table(column)
        return table.id if isinstance(table, Messages) else table.key
