"""JUnit XML, in the dialects of pytest, Surefire, Jest, GoogleTest, go-junit-report and their like."""

import marshal
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from xml.etree.ElementTree import Element

from ledgerpress.convert import limits
from ledgerpress.convert.reading import Format, Kind, NoResults, Reading
from ledgerpress.convert.records import Record, Records, joined, present, result
from ledgerpress.convert.xml_file import events

_SUITES = ("testsuites", "testsuite")
_FAULTS = ("failure", "error")
_ATTEMPTS = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")
_RAN = ("", "run", "completed")
_NOT_RUN = ("notrun", "suppressed", "ignored")


class _Case:
    """A test case. Its record is packed to save memory, since one suite may hold all of a file's cases."""

    __slots__ = ("_packed", "line", "passed", "reruns", "test")

    def __init__(self, line: int, record: Record) -> None:
        self.line, self.passed, self.reruns = line, record["passed"], 0
        self.test = sha256(ascii((record["goal"], record["task"])).encode()).digest()
        self._packed = marshal.dumps(record)

    def record(self) -> Record:
        record: Record = marshal.loads(self._packed)
        if self.reruns:
            record.setdefault("other_attempts", []).extend({"passed": False} for _ in range(self.reruns))
        return record


@dataclass
class _Suite:
    attributes: dict[str, str]
    cases: list[_Case] = field(default_factory=list)

    def claimed(self, name: str) -> int | None:
        text = self.attributes.get(name, "").strip()
        return int(text) if re.fullmatch("[0-9]{1,15}", text) else None

    def fold_reruns(self) -> None:
        """pytest writes an attempt that failed and was rerun as a case with no fault, as if it had passed.

        Only the header, which leaves such attempts out, tells them from real repeats.
        """
        last = {case.test: case for case in self.cases}
        reruns = {case for case in self.cases if case is not last[case.test] and case.passed is True}
        claimed = self.claimed("tests")
        if claimed is not None and len(last) <= claimed <= len(self.cases) - len(reruns):
            self.cases = [case for case in self.cases if case not in reruns]
            for case in reruns:
                last[case.test].reruns += 1


def _is_case(tag: str, above: Sequence[Element]) -> bool:
    # A suite that fails to start has a fault of its own and no case.
    return tag == "testcase" or (tag in _FAULTS and above[-1].tag in _SUITES)


def _records(reading: Reading) -> Records:
    for case in _cases(reading):
        record = case.record()
        reading.retried += "other_attempts" in record
        yield f":{case.line}", record


def _cases(reading: Reading) -> Iterator[_Case]:
    """Holds a suite's cases until the suite ends, since only then can its header be checked."""
    suites: list[_Suite] = []
    count, has_warned = 0, False
    for number, (kind, element, line) in enumerate(events(reading.path, _is_case)):
        if not number and element.tag not in (*_SUITES, "testrun"):
            raise NoResults(
                f"{reading.path} is XML that starts with <{element.tag}>, and JUnit XML starts with "
                "<testsuites> or <testsuite>. Have the test runner write a JUnit report."
            )
        finished: list[_Case] = []
        if kind == "whole":
            finished = [_Case(line, _record(element, suites))]
            count += 1
            if count > limits.MOST_ROWS:
                raise limits.too_many_rows(reading.path)
        elif element.tag in _SUITES and kind == "start":
            suites.append(_Suite(element.attrib))
        elif element.tag in _SUITES:
            suite = suites.pop()
            suite.fold_reruns()
            has_warned = has_warned or _warns_of_header(suite, reading)
            finished = suite.cases
        if suites:
            suites[-1].cases += finished
        else:
            yield from finished


def _warns_of_header(suite: _Suite, reading: Reading) -> bool:
    before = len(reading.warnings)
    reading.compare_header("tests", suite.claimed("tests"), len(suite.cases))
    failed = sum(case.passed is False for case in suite.cases)
    faults = [count for count in map(suite.claimed, ("failures", "errors")) if count is not None]
    # A header with only one of the two counts gives no more than a least number.
    if len(reading.warnings) == before and (len(faults) == 2 or sum(faults) > failed):
        reading.compare_header("failures and errors", sum(faults), failed)
    return len(reading.warnings) > before


def _inherited(attribute: str, suites: Sequence[_Suite]) -> str | None:
    return next(filter(None, (suite.attributes.get(attribute) for suite in reversed(suites))), None)


def _record(case: Element, suites: Sequence[_Suite]) -> Record:
    if case.tag in _FAULTS:
        fault, case = case, Element("testcase", name="(suite)")
        case.append(fault)
    suite, started = _inherited("name", suites), _inherited("timestamp", suites)
    faults = [child for child in case if child.tag in _FAULTS]
    skips = [child for child in case if child.tag == "skipped"]
    passed = False if faults else None if skips else _verdict_of_attributes(case)
    why = "\n".join(filter(None, map(_message, faults or skips)))
    if passed is not True and not any((child.text or "").strip() for child in faults or skips):
        why = joined(why, case.findtext("system-err"), case.findtext("system-out"))
    name, group = case.get("name", ""), case.get("classname", "").strip()
    attempts = [child for child in case if child.tag in _ATTEMPTS]
    return result(
        passed,
        # Jest repeats the test's name as its class.
        goal=(group if group != name.strip() else "") or suite or group or None,
        task=name or None,
        why=why,
        ts=(case.get("timestamp") or started or "").replace("T ", "T"),
        suite=suite,
        seconds=_seconds(case.get("time", "")),
        other_attempts=[{"passed": False} | present(why=_message(child)) for child in attempts],
    )


def _verdict_of_attributes(case: Element) -> bool | str | None:
    for word in (case.get(name, "").strip().lower() for name in ("status", "result")):
        if word in _NOT_RUN:
            return None
        if word not in _RAN:
            return False if word in ("fail", "failed", "error", "errored") else word
    return True


def _message(element: Element) -> str:
    text = joined(element.get("message"), element.text, element.findtext("stackTrace"))
    return text or element.get("type", "")


def _seconds(text: str) -> float | str:
    return float(text) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text) else text


FORMAT = Format("JUnit XML", lambda reading: True, _records, (Kind.XML,))
