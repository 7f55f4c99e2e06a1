"""From the workers' answers to one table of rows, with the codes that a single pass would have given."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ledgerpress.analysis.rows import ROW_DTYPE, Codes, Column, FirstLine, Names, Rows, Signature
from ledgerpress.analysis.study.extras import ExtraReader
from ledgerpress.bulk.worker import Answer, Part
from ledgerpress.model.entries import NO_NAME
from ledgerpress.model.rules import Rules

_Sights = tuple[list[Any], Column]


def _column(parts: Sequence[Part], name: str) -> Column:
    """Takes the column out of the parts, so that it is never held twice."""
    kind = ROW_DTYPE[name]
    pieces = [
        batch.pop(name).astype(kind, copy=False) if name in batch else np.zeros(len(batch["line"]), kind)
        for part in parts
        for batch in part.batches
    ]
    return np.concatenate(pieces) if pieces else np.zeros(0, kind)


def _sights(answers: Sequence[Answer], column: str) -> _Sights:
    """Every worker's keys, with the lines that stand for them, in order of line."""
    keys, lines = [], []
    for answer in answers:
        own_keys, own_lines = answer.first_sights.pop(column, ([], []))
        keys += own_keys
        lines += own_lines
    order = np.argsort(np.array(lines, np.int64))
    return list(map(keys.__getitem__, order.tolist())), np.array(lines, np.int64)[order]


def _recoded(column: Column, sights: _Sights, codes: Sequence[int]) -> Column:
    by_line = np.zeros(int(sights[1].max(initial=0)) + 1, np.uint32)
    by_line[sights[1]] = codes
    recoded: Column = by_line[column]
    return recoded


def _named(name: str | None) -> str | None:
    return name if name and not name.isspace() else None


def _tasks(goals: Column, column: Column, sights: _Sights, names: Names) -> Column:
    """A task is a name within a goal."""
    texts = [name if name and not name.isspace() else NO_NAME for name in sights[0]]
    by_text = _recoded(column, sights, list(map(dict[str, int]().setdefault, texts, range(len(texts)))))
    _, first_rows, position = np.unique(goals.astype(np.int64) << 32 | by_text, True, True)
    order = np.argsort(first_rows)
    rows, goal_names = first_rows[order], names.all_of("goal")
    own_goals = map(goal_names.__getitem__, goals[rows].tolist())
    names.task = Codes.of(list(zip(own_goals, map(texts.__getitem__, by_text[rows].tolist()), strict=True)))
    codes = np.empty(len(order), np.uint32)
    codes[order] = np.arange(1, len(order) + 1)
    recoded: Column = codes[position]
    return recoded


def merged_rows(answers: Sequence[Answer], parts: Sequence[Part], rules: Rules) -> Rows:
    """`parts` are those of all the answers, in the ledger's order."""
    names, extras = Names(), ExtraReader(rules)
    columns = {name: _column(parts, name) for name in reversed(ROW_DTYPE.names or ())}

    def recode(target: str, sights: _Sights, source: Column, key_of: Callable[[Any], Any]) -> None:
        codes = getattr(names, target)
        keys = map(key_of, sights[0])
        columns[target] = _recoded(source, sights, [0 if key is None else codes[key] for key in keys])

    for name in ("goal", "agent"):
        recode(name, _sights(answers, name), columns[name], lambda text: _named(text) or NO_NAME)
    for name in ("run", "stage"):
        recode(name, _sights(answers, name), columns[name], _named)
    recode(
        "extra", _sights(answers, "extra"), columns["extra"], lambda extra: extra and extras.bounded(extra)
    )
    found, diagnosed = _sights(answers, "signature"), columns["signature"]
    recode("first_line", found, diagnosed, lambda d: FirstLine(d.first_line_id, d.first_line))
    recode(
        "signature",
        found,
        diagnosed,
        lambda d: Signature(d.signature_id, d.signature, d.cause, d.blame, d.rule),
    )
    columns["task"] = _tasks(columns["goal"], columns["task"], _sights(answers, "task"), names)
    return Rows(columns, names)
