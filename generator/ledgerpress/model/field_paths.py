"""Finding a field in a line's JSON object: a dotted path, or `a|b` for the first with a value."""

import json
from collections.abc import Callable, Mapping
from typing import Any

MISSING = object()

Getter = Callable[[Mapping[str, Any]], Any]


def is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or value is MISSING or value == [] or value == {}


def _follow(record: Mapping[str, Any], path: str) -> Any:
    if path in record:
        return record[path]
    value: Any = record
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step, MISSING)
        elif isinstance(value, list) and step.removeprefix("-").isdecimal():
            value = value[int(step)] if -len(value) <= int(step) < len(value) else MISSING
        else:
            return None if value is None else MISSING
    return value


def getter(expression: str) -> Getter:
    """Gives the first alternative with a value; else None if one is there but empty; else MISSING."""
    paths = [path.strip() for path in expression.split("|")]

    def get(record: Mapping[str, Any]) -> Any:
        found: Any = MISSING
        for path in paths:
            value = _follow(record, path) if "." in path else record.get(path, MISSING)
            if value is not MISSING:
                if not is_empty(value):
                    return value
                found = None
        return found

    return get


def as_name(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    if value is None or value is MISSING:
        return None
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
