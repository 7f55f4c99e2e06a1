"""From a line's JSON object to a row, under a field mapping."""

from typing import Any

from ledgerpress.ledger.times import epoch_seconds
from ledgerpress.model.display import shortened
from ledgerpress.model.entries import NO_NAME, Control, Intent, Row, Unreadable
from ledgerpress.model.field_paths import MISSING, as_name, getter, is_empty
from ledgerpress.model.rules import FIELD_NAMES, FieldMapping
from ledgerpress.model.verdicts import BUILT_IN_WORDS, Words, verdict_table, verdict_word

_UNKNOWN = object()
UNKNOWN_VERDICT = "unknown verdict "


def output_text(value: Any) -> str:
    """Structured output as text, so that a message inside it keeps its own lines."""
    if isinstance(value, list):
        return "\n".join(map(output_text, value))
    if isinstance(value, dict):
        if len(value) == 1:
            return output_text(*value.values())
        return "\n".join(f"{key}: {output_text(item)}" for key, item in value.items())
    return as_name(value) or ""


class RowMapper:
    def __init__(self, mapping: FieldMapping, built_in: Words = BUILT_IN_WORDS) -> None:
        self._get = {name: getter(mapping.fields.get(name, name)) for name in FIELD_NAMES}
        self._verdict_path = mapping.fields.get("passed", "passed")
        self._verdicts = verdict_table(mapping.verdicts, built_in)

    def finds(self, name: str, record: dict[str, Any]) -> bool:
        return self._get[name](record) is not MISSING

    def has_value(self, name: str, record: dict[str, Any]) -> bool:
        return not is_empty(self._get[name](record))

    def _verdict(self, value: Any) -> Any:
        if value is None or value is MISSING:
            return None
        if isinstance(value, list | dict):
            return _UNKNOWN
        return self._verdicts.get(verdict_word(value), _UNKNOWN)

    def entry(self, line: int, record: dict[str, Any]) -> Row | Control | Intent | Unreadable:
        get = self._get
        goal = as_name(get["goal"](record)) or NO_NAME
        task = as_name(get["task"](record)) or NO_NAME
        written = get["passed"](record)
        # A line with a verdict is a row even if it has an `intent`, which is also an everyday field name.
        if (written is MISSING or written is None) and (key := as_name(get["intent"](record))):
            return Intent(line, key, goal, task)
        if written is MISSING:
            return Unreadable(line, f"no '{self._verdict_path}' field")
        passed = self._verdict(written)
        if passed is _UNKNOWN:
            return Unreadable(line, f"{UNKNOWN_VERDICT}'{shortened(as_name(written) or '', 40)}'")
        claimed = self._verdict(get["claimed"](record))
        row = Row(
            line=line,
            passed=passed,
            epoch_seconds=epoch_seconds(get["ts"](record)),
            goal=goal,
            task=task,
            agent=as_name(get["agent"](record)) or NO_NAME,
            why=output_text(get["why"](record)),
            run=as_name(get["run"](record)),
            stage=as_name(get["stage"](record)),
            claimed=None if claimed is _UNKNOWN else claimed,
            receipt=as_name(get["receipt"](record)),
            fields=record,
        )
        control = get["control"](record)
        is_control = control is True or (isinstance(control, str) and verdict_word(control) == "true")
        return Control(row) if is_control else row
