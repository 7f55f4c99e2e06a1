"""From batches to columns of integers, with codes that hold within one range of the ledger."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ledgerpress.analysis.columns import FAILED, PASSED, UNTESTED, VERDICT_CODE, Column
from ledgerpress.analysis.failures import Classifier, exit_code
from ledgerpress.analysis.names import Codes, Extra
from ledgerpress.analysis.scan import output_digest
from ledgerpress.bulk.batches import Batch
from ledgerpress.model.entries import NO_NAME
from ledgerpress.model.rules import Rules

_EXIT_VERDICT = {None: UNTESTED, 0: PASSED}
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

    def add(self, batch: Batch, extras: Sequence[Extra | None] = ()) -> None:
        verdict = _verdicts(batch.passed)
        by_exit = np.frombuffer(
            bytes([_EXIT_VERDICT.get(c, FAILED) for c in map(exit_code, batch.why)]), np.uint8
        )
        nothing = np.zeros(len(verdict), np.uint32)
        columns = {
            "line": np.fromiter(batch.line, np.uint32),
            "verdict": verdict,
            "time": batch.time.astype(np.uint32),
            "claimed": _verdicts(batch.claimed),
            "contradicts_exit": (verdict != UNTESTED) & (by_exit != UNTESTED) & (verdict != by_exit),
            "signature": nothing.copy(),
            "output": self._outputs(batch),
        }
        for name, keys in (("goal", batch.goal), ("agent", batch.agent)):
            columns[name] = self._codes[name].of_each(keys)
        for name, some in (("run", batch.run), ("stage", batch.stage), ("extra", extras)):
            columns[name] = self._codes[name].of_each(some) if any(some) else nothing
        self._tasks += [name if name and not name.isspace() else NO_NAME for name in batch.task]
        failed = (verdict == FAILED).tolist()
        diagnoses = map(self._diagnose, compress(batch.why, failed))
        columns["signature"][verdict == FAILED] = self._codes["signature"].of_each(diagnoses)
        # Only now, as a snapshot that ends within this batch may still have the goal as a suspect.
        if len(self._goals_that_failed) < _MOST_GOALS_KNOWN:
            self._goals_that_failed.update(compress(batch.goal, failed))
        self._batches.append(columns)

    def _outputs(self, batch: Batch) -> Column:
        outputs = np.zeros(len(batch.line), np.uint64)
        if unfailed := set(compress(batch.goal, batch.passed)) - self._goals_that_failed:
            for place in compress(range(len(outputs)), map(unfailed.__contains__, batch.goal)):
                if batch.passed[place]:
                    outputs[place] = output_digest(batch.why[place] if batch.why[place].strip() else "")
        return outputs

    def end_range(self) -> Packed | None:
        """None if it had no row."""
        batches, codes, tasks = self._batches, self._codes, self._tasks
        self._start_range()
        if not batches:
            return None
        columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        return Packed(columns, {name: list(own) for name, own in codes.items()}, tasks)
