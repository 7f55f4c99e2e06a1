"""The codes of a ledger's tasks, of which there may be nearly as many as rows.

A dict of that size waits for memory at every step of every look-up. This hash table takes each step for a
whole batch at once, in less than half the time. Hashes only say where to look, so they decide no code.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ledgerpress.scan.codes import Codes
from ledgerpress.scan.columns import Column, starts_anew

_SLOTS_PER_PLACE = 4
_SCATTER = np.uint32(0x9E3779B1)


def _hashes(goals: Column, names: Sequence[str]) -> Column:
    return np.fromiter(map(hash, names), np.int64, len(names)).astype(np.uint32) + goals * _SCATTER


class Tasks:
    """Numbers each (goal, task) from 1 in order of first sight. One name under two goals is two tasks."""

    def __init__(self, goals: Codes[str]) -> None:
        self._goals, self._count = goals, 0
        # These three are indexed by code, and have places to spare.
        self._goal: Column = np.zeros(1, np.uint32)
        self._name: Column = np.zeros(1, object)
        self._hash: Column = np.zeros(1, np.uint32)
        # A code is in the slot of its hash, or in the next that was free. A free slot holds 0.
        self._slots: Column = np.zeros(_SLOTS_PER_PLACE, np.uint32)

    def __reduce__(self) -> tuple[Any, ...]:
        # A text has another hash in another process, so the table is filled again there.
        used = slice(1, len(self) + 1)
        return Tasks, (self._goals,), (self._goal[used], self._name[used])

    def __setstate__(self, state: tuple[Column, Column]) -> None:
        goals, names = state
        self._append(goals, names, _hashes(goals, names.tolist()))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return map(self.key, range(1, len(self) + 1))

    def of_each(self, goals: Column, tasks: Sequence[str]) -> Column:
        """The code of each row's task, given the code of its goal. A new task gets the next one."""
        names, hashes = np.fromiter(tasks, object, len(tasks)), _hashes(goals, tasks)
        codes = self._found(goals, names, hashes)
        if len(new := np.flatnonzero(codes == 0)):
            among_new = Codes[tuple[int, str]]().of_each(zip(goals[new].tolist(), names[new], strict=True))
            codes[new] = among_new + self._count
            first = new[starts_anew(np.maximum.accumulate(among_new))]
            self._append(goals[first], names[first], hashes[first])
        return codes

    def _found(self, goals: Column, names: Column, hashes: Column) -> Column:
        """The code of each task, or 0 for one that is new."""
        codes, sought, slots = np.zeros(len(names), np.uint32), np.arange(len(names)), hashes.astype(np.intp)
        while len(sought):
            held = self._slots.take(slots & (len(self._slots) - 1))
            alike = np.flatnonzero(self._hash.take(held) == hashes[sought])
            code, at = held[alike], sought[alike]
            codes[at] = code * ((self._goal.take(code) == goals[at]) & (self._name.take(code) == names[at]))
            unsettled = np.flatnonzero((held > 0) & (codes[sought] == 0))
            sought, slots = sought[unsettled], slots[unsettled] + 1
        return codes

    def _append(self, goals: Column, names: Column, hashes: Column) -> None:
        start, end = self._count + 1, self._count + 1 + len(names)
        if end > len(self._hash):
            places = 1 << end.bit_length()
            self._goal, self._name, self._hash = (
                np.pad(column, (0, places - len(column))) for column in (self._goal, self._name, self._hash)
            )
            self._slots = np.zeros(_SLOTS_PER_PLACE * places, np.uint32)
            self._put_in_slots(np.arange(1, start))
        self._goal[start:end], self._name[start:end], self._hash[start:end] = goals, names, hashes
        self._put_in_slots(np.arange(start, end))
        self._count = end - 1

    def _put_in_slots(self, codes: Column) -> None:
        slots = self._hash[codes].astype(np.intp)
        while len(codes):
            slots &= len(self._slots) - 1
            is_free = self._slots[slots] == 0
            # Where several want the same slot, one gets it and the others go on.
            self._slots[slots[is_free]] = codes[is_free]
            left = np.flatnonzero(self._slots[slots] != codes)
            codes, slots = codes[left], slots[left] + 1

    def code(self, goal: str, task: str) -> int:
        """The code of a task, or 0 if no row has it."""
        slot = _hashes(np.array([self._goals.get(goal, 0)], np.uint32), [task]).item()
        while (code := int(self._slots[slot % len(self._slots)])) and self.key(code) != (goal, task):
            slot += 1
        return code

    def name(self, code: int) -> str:
        name: str = self._name[code]
        return name

    def key(self, code: int) -> tuple[str, str]:
        return self._goals.key(self._goal.item(code)), self._name[code]

    def ranks(self) -> Column:
        """An array indexed by code, of each task's place in order of goal and then of name."""
        goals = self._goals.ranks()[self._goal[1 : len(self) + 1]]
        by_goal, sizes = np.argsort(goals) + 1, np.bincount(goals)
        ends = np.cumsum(sizes)
        for start, end in zip((ends - sizes)[sizes > 1].tolist(), ends[sizes > 1].tolist(), strict=True):
            own = by_goal[start:end]
            own[:] = own[sorted(range(end - start), key=self._name[own].tolist().__getitem__)]
        ranks = np.zeros(len(self) + 1, np.int64)
        ranks[by_goal] = np.arange(len(self))
        return ranks
