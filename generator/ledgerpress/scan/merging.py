"""From the workers' ranges to one table of rows, with the codes that a single pass would have given."""

from typing import Any

import numpy as np

from ledgerpress.model.entries import NO_NAME
from ledgerpress.model.rules import Rules
from ledgerpress.scan.columns import Column, GrowingTable
from ledgerpress.scan.names import Names
from ledgerpress.scan.packing import Packed
from ledgerpress.scan.rows import Rows
from ledgerpress.scan.splits import ExtraReader


def _recoded(column: Column, codes: Any) -> Column:
    recoded: Column = np.append(np.uint32(0), np.asarray(codes, np.uint32))[column]
    return recoded


class Merger:
    """Give it ranges in the ledger's order."""

    def __init__(self, rules: Rules) -> None:
        self._names, self._extras, self._table = Names(), ExtraReader(rules), GrowingTable()

    def add(self, packed: Packed) -> None:
        names, columns, keys = self._names, packed.columns, packed.keys
        for name, codes in (("goal", names.goal), ("agent", names.agent)):
            texts = [text if text and not text.isspace() else NO_NAME for text in keys[name]]
            columns[name] = _recoded(columns[name], codes.of_each(texts))
        for name, codes in (("run", names.run), ("stage", names.stage)):
            found = [codes[text] if text and not text.isspace() else 0 for text in keys.get(name, ())]
            columns[name] = _recoded(columns[name], found)
        extras = [names.extra[self._extras.bounded(extra)] if extra else 0 for extra in keys.get("extra", ())]
        columns["extra"] = _recoded(columns["extra"], extras)
        diagnosed = list(map(names.diagnosed, keys["signature"]))
        columns["first_line"] = _recoded(columns["signature"], [first_line for first_line, _ in diagnosed])
        columns["signature"] = _recoded(columns["signature"], [signature for _, signature in diagnosed])
        # A goal's tasks all share one copy of its name.
        goals = map(names.goal.in_order().__getitem__, (columns["goal"] - 1).tolist())
        columns["task"] = names.task.of_each(zip(goals, packed.tasks, strict=True))
        self._table.extend(columns)

    def rows(self) -> Rows:
        self._names.close()
        return Rows(self._table.whole().__getitem__, self._names)
