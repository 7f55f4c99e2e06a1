"""The events that `go test -json` writes. Each test and each subtest that ends is a row."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ledgerpress.convert.json_lines import read_json_lines
from ledgerpress.convert.reading import Format, Kind, Reading
from ledgerpress.convert.records import SUITE, Record, Records, number, result

_VERDICTS = {"pass": True, "fail": False, "skip": None}
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- (PASS|FAIL|SKIP): |(FAIL|PASS)\s*$)")
# Before Go 1.24, a package that does not compile is reported in plain text among the events.
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")


@dataclass
class _Test:
    place: str
    started: str | None
    output: list[str] = field(default_factory=list)
    is_paused: bool = False


@dataclass
class _Package:
    """One run of a package's tests. The package's own events are those of the test named ""."""

    name: str
    running: dict[str, _Test] = field(default_factory=dict)
    ended: list[tuple[str, Record]] = field(default_factory=list)

    def end(self, name: str, passed: bool | None, elapsed: object = None, more_output: str = "") -> None:
        test = self.running.pop(name)
        why = "" if passed else ("".join(test.output) + more_output).rstrip()
        if passed is False and not why:
            subtests = (each for _, each in self.ended[-1000:] if each["task"].startswith(f"{name}/"))
            why = "\n".join(
                f"A subtest failed: {each['task']}" for each in subtests if each["passed"] is False
            )
        record = result(
            passed, goal=self.name, task=name or SUITE, why=why, ts=test.started, duration=number(elapsed)
        )
        self.ended.append((test.place, record))

    def close(self, passed: bool | None) -> None:
        """Settles the tests that were running when the package panicked, timed out or exited."""
        own = self.running.get("")
        for name, test in list(self.running.items()):
            # A benchmark starts like a test, and no event ends it.
            if name and not passed:
                self.end(name, None if test.is_paused else passed, None, "".join(own.output if own else ()))
        if own and passed is False and not any(record["passed"] is False for _, record in self.ended):
            self.end("", False)


def _recognises(reading: Reading) -> bool:
    event = reading.first_line
    return "Action" in event and bool({"Package", "ImportPath"} & event.keys() or "Output" in event)


def _packages(reading: Reading) -> Iterator[_Package]:
    running: dict[str, _Package] = {}
    build_output: dict[str, list[str]] = {}
    for place, event in read_json_lines(reading, _event_of_text):
        action, output = str(event.get("Action")), str(event.get("Output") or "")
        if "ImportPath" in event:
            build_output.setdefault(str(event["ImportPath"]), []).append(output)
            continue
        path, name = str(event.get("Package") or "go test"), str(event.get("Test") or "")
        package = running.setdefault(path, _Package(path))
        if action == "run" or action in _VERDICTS or not name:
            package.running.setdefault(name, _Test(place, event.get("Time")))
        if (test := package.running.get(name)) is None:
            continue
        test.is_paused = action == "pause" or (test.is_paused and action != "cont")
        test.output += build_output.get(str(event.get("FailedBuild")), ())
        if output and not _FRAMING.match(output):
            test.output.append(output)
        if action in _VERDICTS and name:
            package.end(name, _VERDICTS[action], event.get("Elapsed"))
        elif action in _VERDICTS:
            package.close(_VERDICTS[action])
            yield running.pop(path)
    for package in running.values():
        reading.note("the events stop before a package ends, so the tests that were running are untested", "")
        package.close(None)
        yield package


def _event_of_text(line: str) -> Record | None:
    match = _NOT_BUILT.match(line)
    return {"Action": "fail", "Package": match[1], "Output": line} if match else None


def _records(reading: Reading) -> Records:
    runs: list[_Package] = []
    latest: dict[str, _Package] = {}
    for package in _packages(reading):
        if package.name in latest and _folds_into(latest[package.name], package):
            continue
        runs.append(package)
        latest[package.name] = package
    for package in runs:
        yield from package.ended


def _folds_into(first: _Package, again: _Package) -> bool:
    """Folds in a run of only some tests, all of which had failed, as `gotestsum --rerun-fails` makes."""
    records = {record["task"]: record for _, record in first.ended}
    retried = [records.get(record["task"], {}) for _, record in again.ended]
    has_failed = all(record.get("passed") is False or "other_attempts" in record for record in retried)
    if not (has_failed and 0 < len(retried) < len(records)):
        return False
    for record, (_, retry) in zip(retried, again.ended, strict=True):
        attempts = [*record.get("other_attempts", ()), {"passed": record["passed"], "why": record["why"]}]
        record.update(retry, other_attempts=attempts)
    return True


FORMAT = Format("go test", _recognises, _records, (Kind.JSON_LINES, Kind.JSON))
