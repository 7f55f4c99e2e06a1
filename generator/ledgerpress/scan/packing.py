"""From batches to columns of integers, with codes that hold within one range of the ledger."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from ledgerpress.failures import Classifier, exit_code
from ledgerpress.failures.output import USUAL_CODES
from ledgerpress.model.entries import NO_NAME
from ledgerpress.model.rules import Rules
from ledgerpress.scan.batches import Batch
from ledgerpress.scan.columns import FAILED, PASSED, UNTESTED, VERDICT_CODE, Column
from ledgerpress.scan.names import Codes, Extra
from ledgerpress.scan.scanning import output_digest

_UNSETTLED = 255
# Knowing that a goal has failed only spares hashing its outputs.
_MOST_GOALS_KNOWN = 100_000


class Packed(NamedTuple):
    columns: dict[str, Column]
    keys: dict[str, list[Any]]
    """What each column's codes stand for, from 1 up. Those of `signature` are whole diagnoses."""
    tasks: list[str]
    """Each row's. So few repeat within a range that codes would only cost time."""


def _verdicts(values: Sequence[bool | None]) -> Column:
    return np.frombuffer(bytes(map(VERDICT_CODE.__getitem__, values)), np.uint8)


def _verdict_by_exit(why: str) -> int:
    code = exit_code(why)
    return UNTESTED if code is None else FAILED if code else PASSED


_BY_OPENING = {opening: _verdict_by_exit(opening) for opening in ("", *USUAL_CODES)}


def _verdicts_by_exit(outputs: Sequence[str]) -> Column:
    found = bytearray(map(_BY_OPENING.get, [why[:7] for why in outputs], repeat(_UNSETTLED)))
    place = -1
    while (place := found.find(_UNSETTLED, place + 1)) >= 0:
        found[place] = _verdict_by_exit(outputs[place])
    return np.frombuffer(found, np.uint8)


class BatchPacker:
    """Give it batches in the ledger's order."""

    def __init__(self, rules: Rules) -> None:
        self._diagnose = Classifier(rules.causes).diagnose
        self._goals_that_failed: set[str | None] = set()
        self._start_range()

    def _start_range(self) -> None:
        self._codes: defaultdict[str, Codes[Any]] = defaultdict(Codes)
        self._batches: list[dict[str, Column]] = []
        self._tasks: list[str] = []
        self._outputs: list[str] = []

    def add(self, batch: Batch, extras: Sequence[Extra | None] = ()) -> None:
        verdict = _verdicts(batch.passed)
        by_exit = _verdicts_by_exit(batch.why)
        nothing = np.zeros(len(verdict), np.uint32)
        columns = {
            "line": np.fromiter(batch.line, np.uint32),
            "verdict": verdict,
            "time": batch.time.astype(np.uint32),
            "claimed": _verdicts(batch.claimed),
            "contradicts_exit": (verdict != UNTESTED) & (by_exit != UNTESTED) & (verdict != by_exit),
            "signature": nothing.copy(),
        }
        for name, keys in (("goal", batch.goal), ("agent", batch.agent)):
            columns[name] = self._codes[name].of_each(keys)
        for name, some in (("run", batch.run), ("stage", batch.stage), ("extra", extras)):
            columns[name] = self._codes[name].of_each(some) if any(some) else nothing
        self._tasks += [name if name and not name.isspace() else NO_NAME for name in batch.task]
        failed = (verdict == FAILED).tolist()
        diagnoses = map(self._diagnose, compress(batch.why, failed))
        columns["signature"][verdict == FAILED] = self._codes["signature"].of_each(diagnoses)
        self._batches.append(columns)
        self._outputs += batch.why

    def _digests(self, goals: Column, verdicts: Column) -> Column:
        """Of the passes in goals that had not failed before this range, in which a snapshot may end."""
        names, digests = [None, *self._codes["goal"]], np.zeros(len(goals), np.uint64)
        has_failed = np.fromiter(map(self._goals_that_failed.__contains__, names), bool)
        wanted = np.flatnonzero((verdicts == PASSED) & ~has_failed[goals])
        outputs = map(self._outputs.__getitem__, wanted.tolist())
        digests[wanted] = np.fromiter(
            (output_digest(why if why.strip() else "") for why in outputs), np.uint64
        )
        if len(self._goals_that_failed) < _MOST_GOALS_KNOWN:
            failing = goals[(verdicts == FAILED) & ~has_failed[goals]]
            self._goals_that_failed.update(map(names.__getitem__, failing.tolist()))
        return digests

    def end_range(self) -> Packed | None:
        """None if it had no row."""
        if not (batches := self._batches):
            return None
        columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        columns["output"] = self._digests(columns["goal"], columns["verdict"])
        packed = Packed(columns, {name: list(codes) for name, codes in self._codes.items()}, self._tasks)
        self._start_range()
        return packed
