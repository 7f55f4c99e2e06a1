"""Which of a record's fields is its verdict, when no setting says."""

import re
from collections.abc import Mapping
from typing import Any

from ledgerpress.ledger.usual_names import VERDICT_ENDINGS, VERDICT_NAMES, may_name_verdict, spoken
from ledgerpress.model.rules import FieldMapping
from ledgerpress.model.verdicts import verdict_table, verdict_word

_VAGUE = ("status", "result", "reward")
_JUDGED = re.compile(r"\s*(pass|fail|skip)", re.IGNORECASE)
OWN_INTENT = frozenset(("intent", "goal", "task", "ts"))


def verdict_candidates(record: Mapping[str, Any], given: FieldMapping) -> list[str]:
    if "passed" in record:
        return ["passed"]
    if record.keys() >= OWN_INTENT:
        return []
    words = verdict_table(given.verdicts)

    def is_verdict(value: Any) -> bool:
        return value is None or not str(value).strip() or verdict_word(value) in words

    # A name such as `passedAllGates` counts only where no other name settles it.
    prefixed = [
        key for key, value in record.items() if type(value) is bool and spoken(key).startswith("passed ")
    ]
    for depth, level in enumerate(levels(record)):
        values = {path: value for path, _, value in level if not isinstance(value, list)}
        keys = {path: key for path, key, _ in level if path in values and path not in given.fields.values()}
        names = {path: spoken(key.rpartition(".")[2]) for path, key in keys.items()}
        found = [path for path, name in names.items() if name == "passed"] or [
            path
            for path, name in names.items()
            if name in VERDICT_NAMES or (may_name_verdict(name) and is_verdict(values[path]))
        ]
        if any(names[path] in VERDICT_ENDINGS and is_verdict(values[path]) for path in found):
            # Beside `success: true`, neither `status: "completed"` nor `result: "42"` is a verdict.
            found = [path for path in found if names[path] not in _VAGUE or is_verdict(values[path])]
        # `status: "ok"` beside a score may only say that the run ended.
        if all(names[path] == "status" and not _JUDGED.match(str(values[path])) for path in found):
            found += [path for path, name in names.items() if name == "score"]
        if len(found) > 1 and prefixed:
            return prefixed if depth else list(dict.fromkeys(found + prefixed))
        if found:
            return found
    return prefixed


def levels(record: Mapping[str, Any]) -> tuple[list[tuple[str, str, Any]], list[tuple[str, str, Any]]]:
    """Returns (path, key, value) for the top-level fields, and for the fields one object down."""
    top, below = [], []
    for key, value in record.items():
        if "|" in key or key != key.strip():
            continue
        if not isinstance(value, dict):
            top.append((key, key, value))
        elif "." not in key:
            below += [
                (f"{key}.{inner}", inner, item)
                for inner, item in value.items()
                if not isinstance(item, dict) and not {".", "|"} & set(inner) and inner == inner.strip()
            ]
    return top, below
