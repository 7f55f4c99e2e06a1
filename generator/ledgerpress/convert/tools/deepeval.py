"""A DeepEval test run, as `.deepeval/.latest_test_run.json` and the folder of results hold it."""

import re
from collections import Counter
from typing import Any

from ledgerpress.convert.reading import Format, Reading
from ledgerpress.convert.records import (
    Record,
    Records,
    dig,
    joined,
    number,
    objects_in,
    result,
    short_name,
    total,
)

_LISTS = ("testCases", "conversationalTestCases")


def _keys_above(reading: Reading) -> tuple[str, ...]:
    return ("testRunData",) if reading.document.has("testRunData") else ()


def _recognises(reading: Reading) -> bool:
    run = dig(reading.document.outline, *_keys_above(reading))
    return (
        isinstance(run, dict)
        and "testCases" in run
        and bool({"conversationalTestCases", "testPassed", "metricsScores"} & run.keys())
    )


def _records(reading: Reading) -> Records:
    keys = _keys_above(reading)
    run = dig(reading.document.outline, *keys)
    time = re.match(r"test_run_([0-9]{8}_[0-9]{6})", reading.path.name)
    counted: Counter[Any] = Counter()
    for key in _LISTS:
        for place, case in reading.document.records(*keys, key):
            passed = case["success"] if isinstance(case.get("success"), bool) else None
            metrics = objects_in(case.get("metricsData"))
            counted[passed] += 1
            record = result(
                passed,
                goal=run.get("datasetAlias") or run.get("testFile") or "deepeval",
                task=_task(case),
                why="" if passed else "\n".join(_fault(each) for each in metrics if not each.get("success")),
                original=run | case,
                ts=time and time[1],
                agent=dig(run, "hyperparameters", "model"),
                # The application's own time and cost come first, and those of grading it otherwise.
                duration=number(case.get("completionTime") or case.get("runDuration")),
                cost=number(case.get("tokenCost") or case.get("evaluationCost")),
                tokens=total([case.get("inputTokenCount"), case.get("outputTokenCount")]),
                scores={str(metric.get("name")): metric.get("score") for metric in metrics},
            )
            yield place, record
    reading.compare_totals(counted, passed=run.get("testPassed"), failed=run.get("testFailed"))


def _task(case: Record) -> Any:
    """A case without a name gets one from its position, which changes from run to run."""
    is_numbered = re.fullmatch(r"(conversational_)?test_case_[0-9]+", str(case.get("name")))
    text = case.get("input") or case.get("scenario")
    return short_name(str(text)) if is_numbered and text else case.get("name")


def _fault(metric: Record) -> str:
    score = f"scored {metric.get('score')}, against a threshold of {metric.get('threshold')}"
    return joined(f"{metric.get('name')}: {metric.get('error') or score}", metric.get("reason"))


FORMAT = Format("DeepEval", _recognises, _records, file_names=(".latest_test_run.json",))
