"""From batches to columns of integers.

A worker's code for a name is the line at which it first saw it. Codes from any number of workers then merge
into the order of first sight that a single pass would give.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from ledgerpress.analysis.failures import Classifier, exit_code
from ledgerpress.analysis.rows import FAILED, PASSED, ROW_DTYPE, UNTESTED, VERDICT_CODE, Column, Extra
from ledgerpress.analysis.scan import output_digest
from ledgerpress.bulk.batches import Batch
from ledgerpress.model.rules import Rules

NAMED_COLUMNS = ("goal", "task", "agent", "run", "stage")
_EXIT_VERDICT = {None: UNTESTED, 0: PASSED}


def _array(values: Iterable[int], size: int, column: str) -> Column:
    return np.fromiter(values, ROW_DTYPE[column], size)


def _verdicts(values: list[bool | None]) -> Column:
    return np.frombuffer(bytes(map(VERDICT_CODE.__getitem__, values)), np.uint8)


class BatchPacker:
    def __init__(self, rules: Rules) -> None:
        self._diagnose = Classifier(rules.causes).diagnose
        self._goals_that_failed: set[str | None] = set()
        self.first_sights: defaultdict[str, dict[Any, int]] = defaultdict(dict)
        """For each column. Those of `task` are of its name alone, and those of `signature` of diagnoses."""

    def _coded(self, column: str, keys: Iterable[Hashable], lines: Sequence[int]) -> Column:
        return _array(map(self.first_sights[column].setdefault, keys, lines), len(lines), column)

    def pack(self, batch: Batch, extras: Sequence[Extra | None] = ()) -> dict[str, Column]:
        """A column that is left out is all zeros."""
        size, verdict = len(batch.line), _verdicts(batch.passed)
        by_exit = np.frombuffer(
            bytes([_EXIT_VERDICT.get(c, FAILED) for c in map(exit_code, batch.why)]), np.uint8
        )
        columns = {
            "line": _array(batch.line, size, "line"),
            "verdict": verdict,
            "time": batch.time.astype(ROW_DTYPE["time"]),
            "claimed": _verdicts(batch.claimed),
            "contradicts_exit": (verdict != UNTESTED) & (by_exit != UNTESTED) & (verdict != by_exit),
            "signature": np.zeros(size, ROW_DTYPE["signature"]),
        }
        for name in NAMED_COLUMNS:
            if name not in ("run", "stage") or any(getattr(batch, name)):
                columns[name] = self._coded(name, getattr(batch, name), batch.line)
        if any(extras):
            columns["extra"] = self._coded("extra", extras, batch.line)
        failed = (verdict == FAILED).tolist()
        diagnoses = map(self._diagnose, compress(batch.why, failed))
        columns["signature"][verdict == FAILED] = self._coded(
            "signature", diagnoses, list(compress(batch.line, failed))
        )
        if not self._goals_that_failed.issuperset(compress(batch.goal, batch.passed)):
            digests = (
                output_digest(why if why.strip() else "")
                if passed and goal not in self._goals_that_failed
                else 0
                for passed, goal, why in zip(batch.passed, batch.goal, batch.why, strict=True)
            )
            columns["output"] = _array(digests, size, "output")
        # Only now, as a snapshot that ends within this batch may still have the goal as a suspect.
        self._goals_that_failed.update(compress(batch.goal, failed))
        return columns
