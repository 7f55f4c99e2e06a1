"""The JSON reports of the behaviour-driven runners: RSpec, and Cucumber with its relatives such as behave."""

from collections import Counter
from typing import Any

from ledgerpress.convert.reading import Format, Reading
from ledgerpress.convert.records import (
    Record,
    Records,
    dig,
    joined,
    listed,
    number,
    objects_in,
    result,
    total,
)
from ledgerpress.ledger.fields import output_text

_STEP_FAILURES = ("failed", "ambiguous", "error", "hook_error")


def _rspec(reading: Reading) -> Records:
    report = reading.document
    counted: Counter[Any] = Counter()
    for place, example in report.records("examples"):
        status = str(example.get("status"))
        counted[{"passed": True, "failed": False}.get(status)] += 1
        fault = example.get("exception")
        yield (
            place,
            result(
                status,
                goal=example.get("file_path"),
                task=example.get("full_description") or example.get("id"),
                why=joined(
                    fault and f"{dig(fault, 'class')}: {dig(fault, 'message')}",
                    example.get("pending_message"),
                ),
                original=example,
                duration=number(example.get("run_time")),
            ),
        )
    summary = report.outline["summary"]
    if summary.get("errors_outside_of_examples_count"):
        reading.note("errors outside the examples are one more failure, named (suite)", "")
        yield (
            "",
            result(False, goal="rspec", task="(suite)", why=joined(*listed(report.outline.get("messages")))),
        )
    reading.compare_totals(counted, tests=summary["example_count"], failed=summary.get("failure_count"))


def _cucumber(reading: Reading) -> Records:
    for place, feature in reading.document.records():
        background: list[Record] = []
        for scenario in objects_in(feature.get("elements")):
            steps = [step for key in ("before", "steps", "after") for step in objects_in(scenario.get(key))]
            if scenario.get("type") == "background":
                # It is written before the scenario that it ran for.
                background = steps
                continue
            outcomes, background = objects_in([step.get("result") for step in background + steps]), []
            statuses = {str(outcome.get("status")) for outcome in outcomes}
            has_failed = scenario.get("status") in _STEP_FAILURES or not statuses.isdisjoint(_STEP_FAILURES)
            # behave gives each scenario a status, and times in seconds. Cucumber's are in nanoseconds.
            duration = total(outcome.get("duration") for outcome in outcomes)
            yield (
                place,
                result(
                    False if has_failed else True if statuses == {"passed"} else None,
                    goal=feature.get("name"),
                    task=scenario.get("name"),
                    why=joined(*(output_text(outcome.get("error_message")) for outcome in outcomes)),
                    original=scenario,
                    ts=scenario.get("start_timestamp"),
                    duration=duration and (duration if "status" in scenario else duration / 1e9),
                ),
            )


RSPEC = Format(
    "RSpec",
    lambda reading: (
        reading.document.has("examples")
        and dig(reading.document.outline, "summary", "example_count") is not None
    ),
    _rspec,
)
CUCUMBER = Format(
    "Cucumber", lambda reading: reading.document.first().keys() >= {"keyword", "elements"}, _cucumber
)
