"""From a line's JSON object to a row, under a field mapping."""

import json
from collections.abc import Callable
from typing import Any

from ledgerpress.ledger.times import epoch_seconds
from ledgerpress.model.display import shortened
from ledgerpress.model.entries import NO_NAME, Control, Intent, Row, Unreadable
from ledgerpress.model.rules import FIELD_NAMES, FieldMapping
from ledgerpress.model.verdicts import verdict_table, verdict_word

_MISSING = object()
_UNKNOWN = object()
UNKNOWN_VERDICT = "unknown verdict "

Getter = Callable[[dict[str, Any]], Any]


def _is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or value is _MISSING or value == [] or value == {}


def _follow(record: dict[str, Any], path: str) -> Any:
    if path in record:
        return record[path]
    value: Any = record
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step, _MISSING)
        elif isinstance(value, list) and step.removeprefix("-").isdecimal():
            value = value[int(step)] if -len(value) <= int(step) < len(value) else _MISSING
        else:
            return None if value is None else _MISSING
    return value


def _getter(expression: str) -> Getter:
    """Gives the first alternative with a value; else None if one is there but empty; else _MISSING."""
    paths = [path.strip() for path in expression.split("|")]

    def get(record: dict[str, Any]) -> Any:
        found: Any = _MISSING
        for path in paths:
            value = _follow(record, path) if "." in path else record.get(path, _MISSING)
            if value is not _MISSING:
                if not _is_empty(value):
                    return value
                found = None
        return found

    return get


def _name(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    if value is None or value is _MISSING:
        return None
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _output(value: Any) -> str:
    """Structured output as text, so that a message inside it keeps its own lines."""
    if isinstance(value, list):
        return "\n".join(map(_output, value))
    if isinstance(value, dict):
        if len(value) == 1:
            return _output(*value.values())
        return "\n".join(f"{key}: {_output(item)}" for key, item in value.items())
    return _name(value) or ""


class RowMapper:
    def __init__(self, mapping: FieldMapping) -> None:
        self._get = {name: _getter(mapping.fields.get(name, name)) for name in FIELD_NAMES}
        self._verdict_path = mapping.fields.get("passed", "passed")
        self._verdicts = verdict_table(mapping.verdicts)

    def finds(self, name: str, record: dict[str, Any]) -> bool:
        return self._get[name](record) is not _MISSING

    def has_value(self, name: str, record: dict[str, Any]) -> bool:
        return not _is_empty(self._get[name](record))

    def _verdict(self, value: Any) -> Any:
        if value is None or value is _MISSING:
            return None
        if isinstance(value, list | dict):
            return _UNKNOWN
        return self._verdicts.get(verdict_word(value), _UNKNOWN)

    def entry(self, line: int, record: dict[str, Any]) -> Row | Control | Intent | Unreadable:
        get = self._get
        goal = _name(get["goal"](record)) or NO_NAME
        task = _name(get["task"](record)) or NO_NAME
        written = get["passed"](record)
        # A line with a verdict is a row even if it has an `intent`, which is also an everyday field name.
        if (written is _MISSING or written is None) and (key := _name(get["intent"](record))):
            return Intent(line, key, goal, task)
        if written is _MISSING:
            return Unreadable(line, f"no '{self._verdict_path}' field")
        passed = self._verdict(written)
        if passed is _UNKNOWN:
            return Unreadable(line, f"{UNKNOWN_VERDICT}'{shortened(_name(written) or '', 40)}'")
        claimed = self._verdict(get["claimed"](record))
        row = Row(
            line=line,
            passed=passed,
            epoch_seconds=epoch_seconds(get["ts"](record)),
            goal=goal,
            task=task,
            agent=_name(get["agent"](record)) or NO_NAME,
            why=_output(get["why"](record)),
            run=_name(get["run"](record)),
            stage=_name(get["stage"](record)),
            claimed=None if claimed is _UNKNOWN else claimed,
            receipt=_name(get["receipt"](record)),
            fields=record,
        )
        control = get["control"](record)
        is_control = control is True or (isinstance(control, str) and verdict_word(control) == "true")
        return Control(row) if is_control else row
