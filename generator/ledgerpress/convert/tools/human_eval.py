"""The results of HumanEval's harness and of EvalPlus. A task's samples are its trials."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ledgerpress.convert.json_lines import read_json_lines
from ledgerpress.convert.reading import Format, Kind, Reading
from ledgerpress.convert.records import Record, Records, dig, joined, listed, name_of_file, objects_in, result

_CODE = ("completion", "prompt", "solution", "generation", "canonical_solution", "test")
_PASSES = ("pass", "success")
_STATUSES = (*_PASSES, "fail", "failed", "timeout", "timed out", None)


def _benchmark(task: Any) -> str:
    return str(task).rpartition("/")[0] or "HumanEval"


def _human_eval(reading: Reading) -> Records:
    for place, sample in read_json_lines(reading):
        # The harness copies whatever other fields a sample was given, such as its model or its language.
        others = {
            key: value
            for key, value in sample.items()
            if key not in (*_CODE, "task_id", "result")
            and not isinstance(value, list | dict)
            and len(str(value)) < 200
        }
        record = result(
            sample.get("passed"),
            goal=sample.get("goal") or _benchmark(sample.get("task_id")),
            task=sample.get("task_id"),
            why="" if sample.get("passed") is True else joined(sample.get("result")),
            original=sample,
            ts=others.pop("timestamp", None),
            agent=others.pop("model", None) or others.pop("model_name", None),
        )
        yield place, others | record


def _is_evalplus(reading: Reading) -> bool:
    tasks = dig(reading.document.outline, "eval")
    first = next(iter(tasks.values()), None) if isinstance(tasks, dict) else None
    return any("base_status" in each for each in objects_in(first)) or dig(first, "base") is not None


def _samples(task: Any) -> Iterator[Record]:
    yield from objects_in(task)
    # In older versions, a task has one list of [status, details] for each set of tests.
    plus = listed(dig(task, "plus"))
    for index, base in enumerate(listed(dig(task, "base"))):
        statuses = [next(iter(listed(each)), None) for each in (base, *plus[index : index + 1])]
        yield dict(zip(("base_status", "plus_status"), statuses, strict=False))


def _evalplus(reading: Reading) -> Records:
    report = reading.document.whole()
    is_base_chosen = reading.chosen_score(["base_status", "plus_status"]) == "base_status"
    model = re.sub(r"[._]?eval_results$", "", name_of_file(reading.path))
    on_base: Counter[bool] = Counter()
    has_plus = False
    for name, task in report["eval"].items():
        for sample in _samples(task):
            base, plus = sample.get("base_status"), None if is_base_chosen else sample.get("plus_status")
            faults = [
                f"The {tests} tests ended in: {status}"
                for tests, status in (("base", base), ("plus", plus))
                if status not in (*_PASSES, None)
            ]
            on_base[base in _PASSES] += 1
            has_plus |= plus is not None
            unknown = [status for status in (base, plus) if status not in _STATUSES]
            record = result(
                unknown[0] if unknown else None if base is None else not faults,
                goal=_benchmark(name),
                task=name,
                why="\n".join(faults),
                original=sample,
                ts=report.get("date"),
                agent=model if model not in (name_of_file(reading.path), "samples") else None,
                base_passed=base in _PASSES,
            )
            yield f", {name}", record
    if has_plus:
        reading.warnings.append(
            f"a sample must pass the base and the plus tests. On the base tests alone, {on_base[True]:,} of "
            f"{on_base.total():,} pass; to count those, give --field passed=base_status."
        )


HUMAN_EVAL = Format(
    "HumanEval",
    lambda reading: reading.first_line.keys() >= {"task_id", "completion", "result", "passed"},
    _human_eval,
    (Kind.JSON_LINES, Kind.JSON),
)
EVALPLUS = Format(
    "EvalPlus", _is_evalplus, _evalplus, has_several_scores=True, bars={"base tests": "base_passed"}
)
