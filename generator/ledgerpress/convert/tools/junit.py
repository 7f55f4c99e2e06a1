"""JUnit XML, in the dialects of pytest, Surefire, Jest, GoogleTest, go-junit-report and their like."""

import marshal
import re
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ledgerpress.convert import limits
from ledgerpress.convert.reading import NoResults, Reading, Record, Records, joined, present, result
from ledgerpress.convert.text import refuse_merge_conflict
from ledgerpress.convert.xml_text import parsable_chunks, restored
from ledgerpress.errors import InputError
from ledgerpress.ledger.decode import MAX_DEPTH

_SUITES = ("testsuites", "testsuite")
_FAULTS = ("failure", "error")
_ATTEMPTS = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")
_RAN = ("", "run", "completed")
_NOT_RUN = ("notrun", "suppressed", "ignored")
_CUT_OFF = ("no element found", "unclosed token", "unclosed CDATA section", "partial character")


class _Case:
    """A record, packed, since one suite may hold all of a file's."""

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


def read_junit(reading: Reading) -> Records:
    walk = _Walk(reading)
    try:
        for chunk in parsable_chunks(reading.path):
            walk.feed(chunk)
            yield from walk.take()
        walk.parser.Parse("", True)
    except expat.ExpatError as error:
        refuse_merge_conflict(reading.path)
        fault = expat.ErrorString(error.code)
        raise InputError(
            f"{reading.path}:{error.lineno}: "
            + (
                "the XML is cut off before it ends. Wait for its writer, or get a whole copy."
                if fault in _CUT_OFF
                else f"not valid XML ({fault}). Write the report again, one report a file."
            )
        ) from None
    yield from walk.take()


class _Walk:
    """Holds a suite's records until it ends, since only then can its header be checked."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._suites: list[_Suite] = []
        self._open_tags: list[str] = []
        self._case: TreeBuilder | None = None
        self._case_depth = self._case_line = 0
        self._found: list[_Case] = []
        self._cases = self._held = 0
        self._has_warned = False
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._refuse_entity

    def feed(self, text: str) -> None:
        self._held += len(text)
        self.parser.Parse(text, False)
        if self._held > limits.PIECE_BYTES:
            line = self._case_line if self._case else self.parser.CurrentLineNumber
            raise limits.too_long(f"{self._reading.path}:{line}", "this element")

    def take(self) -> Records:
        found, self._found = self._found[::-1], []
        while found:
            case = found.pop()
            record = case.record()
            self._reading.retried += "other_attempts" in record
            yield f":{case.line}", record

    def _refuse_entity(self, *details: Any) -> None:
        raise InputError(
            f"{self._reading.path}:{self.parser.CurrentLineNumber}: XML entities are refused, since they can "
            "read other files or fill the memory. Remove the DOCTYPE, and write their text in their place."
        )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        attributes = {name: restored(value) for name, value in attributes.items()}
        if not self._open_tags and tag not in (*_SUITES, "testrun"):
            raise NoResults(
                f"{self._reading.path} is XML that starts with <{tag}>, and JUnit XML starts with "
                "<testsuites> or <testsuite>. Have the test runner write a JUnit report."
            )
        if len(self._open_tags) == MAX_DEPTH:
            raise InputError(
                f"{self._reading.path}:{self.parser.CurrentLineNumber}: elements are nested more than "
                f"{MAX_DEPTH} levels deep. Write the report again."
            )
        # A suite that fails to start has a fault of its own and no case.
        if not self._case and (tag == "testcase" or (tag in _FAULTS and self._open_tags[-1] in _SUITES)):
            self._case = TreeBuilder()
            self._case_depth, self._case_line = len(self._open_tags), self.parser.CurrentLineNumber
        self._open_tags.append(tag)
        if self._case:
            self._case.start(tag, attributes)
        elif tag in _SUITES:
            self._suites.append(_Suite(attributes))

    def _text(self, text: str) -> None:
        if self._case:
            self._case.data(restored(text))
        else:
            self._held = 0

    def _end(self, _: str) -> None:
        tag = self._open_tags.pop()
        if self._case:
            element = self._case.end(tag)
            if len(self._open_tags) == self._case_depth:
                self._case = None
                self._add(element)
        elif tag in _SUITES:
            suite = self._suites.pop()
            suite.fold_reruns()
            self._check_header(suite)
            self._hand_up(suite.cases)
        if not self._case:
            self._held = 0

    def _hand_up(self, cases: list[_Case]) -> None:
        (self._suites[-1].cases if self._suites else self._found).extend(cases)

    def _add(self, case: Element) -> None:
        if case.tag in _FAULTS:
            fault, case = case, Element("testcase", name="(suite)")
            case.append(fault)
        record = _record(case, self._inherited("name"), self._inherited("timestamp"))
        self._hand_up([_Case(self._case_line, record)])
        self._cases += 1
        if self._cases > limits.MOST_ROWS:
            raise limits.too_many_rows(self._reading.path)

    def _inherited(self, attribute: str) -> str | None:
        return next(filter(None, (suite.attributes.get(attribute) for suite in reversed(self._suites))), None)

    def _check_header(self, suite: _Suite) -> None:
        if self._has_warned:
            return
        before = len(self._reading.warnings)
        self._reading.compare_header("tests", suite.claimed("tests"), len(suite.cases))
        failed = sum(case.passed is False for case in suite.cases)
        faults = [count for count in map(suite.claimed, ("failures", "errors")) if count is not None]
        # A header with only one of the two counts gives no more than a least number.
        if len(self._reading.warnings) == before and (len(faults) == 2 or sum(faults) > failed):
            self._reading.compare_header("failures and errors", sum(faults), failed)
        self._has_warned = len(self._reading.warnings) > before


def _record(case: Element, suite: str | None, started: str | None) -> Record:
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
