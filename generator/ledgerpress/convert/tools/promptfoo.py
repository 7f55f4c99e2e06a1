"""The JSON that `promptfoo eval --output` writes, in versions 1 to 3."""

import json
from typing import Any

from ledgerpress.convert.reading import Format, Reading
from ledgerpress.convert.records import Record, Records, dig, joined, result, short_name


def _keys_of_results(reading: Reading) -> tuple[str, ...]:
    for keys in (("results",), ("results", "results")):
        is_summary = dig(reading.document.outline, *keys[:-1], "version") is not None
        if is_summary and reading.document.first(*keys).keys() >= {"success", "prompt"}:
            return keys
    return ()


def _records(reading: Reading) -> Records:
    document, keys = reading.document, _keys_of_results(reading)
    summary = dig(document.outline, *keys[:-1])
    passed = count = 0
    for place, case in document.records(*keys):
        count += 1
        passed += case.get("success") is True
        prompt = dig(case, "prompt", "label") or dig(case, "prompt", "display") or dig(case, "prompt", "raw")
        provider = case.get("provider")
        record = result(
            case.get("success"),
            goal=prompt and short_name(str(prompt)),
            task=_task(case),
            why=joined(case.get("error"), dig(case, "gradingResult", "reason")),
            ts=summary.get("timestamp"),
            agent=(provider.get("label") or provider.get("id")) if isinstance(provider, dict) else provider,
            score=case.get("score"),
            cost=case.get("cost") or None,
            milliseconds=case.get("latencyMs"),
        )
        yield place, record
    claimed = [dig(summary, "stats", name) for name in ("successes", "failures", "errors")]
    reading.compare_header("successes", claimed[0], passed)
    if isinstance(claimed[1], int) and isinstance(claimed[2], int | None):
        reading.compare_header("failures and errors", claimed[1] + (claimed[2] or 0), count - passed)


def _task(case: Record) -> Any:
    if description := dig(case, "testCase", "description") or case.get("description"):
        return description
    variables = case.get("vars")
    if isinstance(variables, dict) and variables:
        return short_name(", ".join(f"{name}={_text(value)}" for name, value in sorted(variables.items())))
    return case.get("testIdx")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


FORMAT = Format("promptfoo", _keys_of_results, _records)
