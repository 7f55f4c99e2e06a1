"""JUnit XML, in the dialects of pytest, Surefire, Jest, GoogleTest, go-junit-report and their like."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ledgerpress.errors import InputError
from ledgerpress.formats.reading import NoResults, Reading, Record, Records, joined, present, result
from ledgerpress.formats.text import refuse_merge_conflict, text_chunks
from ledgerpress.ledger.segments import read_chunks

_SUITES = ("testsuites", "testsuite")
_FAULTS = ("failure", "error")
_ATTEMPTS = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")
_RAN = ("", "run", "completed")
_NOT_RUN = ("notrun", "suppressed", "ignored")
_CUT_OFF = ("no element found", "unclosed token", "unclosed CDATA section", "partial character")
_DECLARED_ENCODING = re.compile(r"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")

# Runners write colour codes that XML forbids. They cross the parser as private-use characters.
_PRIVATE = 0x10FF00
_FORBIDDEN = [code for code in range(32) if chr(code) not in "\t\n\r"]
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*([0-9a-fA-F]{1,2})|0*([0-9]{1,2}));")
_RESTORED = {_PRIVATE + code: code for code in _FORBIDDEN}


@dataclass
class _Suite:
    attributes: dict[str, str]
    cases: int = 0
    failed: int = 0


def read_junit(reading: Reading) -> Records:
    walk = _Walk(reading)
    try:
        for chunk in _whole_references(_xml_text(reading.path)):
            walk.parser.Parse(_CONTROL.sub(_hidden, chunk), False)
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


def _xml_text(path: Path) -> Iterator[str]:
    """The declared encoding counts only if the bytes are not UTF-8, since editors leave it as it was."""
    chunks = text_chunks(path)
    first = next(chunks).lstrip()
    declared = _DECLARED_ENCODING.match(first)
    if declared and not re.match(r"utf|us-|ascii|iso-?8859-1$|latin-?1$", declared[1].lower()):
        for _ in chunks:
            pass  # Refuses a bomb before the whole file is held.
        data = b"".join(read_chunks(path))
        for encoding in ("utf-8-sig", declared[1]):
            with suppress(LookupError, UnicodeError):
                return iter([data.decode(encoding).lstrip()])
        return text_chunks(path)
    return chain([first], chunks)


def _whole_references(chunks: Iterator[str]) -> Iterator[str]:
    held = ""
    for chunk in chunks:
        text = held + chunk
        cut = text.rfind("&", -12)
        text, held = (text, "") if cut < 0 else (text[:cut], text[cut:])
        yield text
    yield held


def _hidden(match: re.Match[str]) -> str:
    code = int(match[1], 16) if match[1] else int(match[2]) if match[2] else ord(match[0])
    return chr(_PRIVATE + code) if code in _FORBIDDEN else match[0]


class _Walk:
    """Holds one test case at a time, and the suites around it."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._suites: list[_Suite] = []
        self._open_tags: list[str] = []
        self._case: TreeBuilder | None = None
        self._case_depth = self._case_line = 0
        self._found: list[tuple[str, Record]] = []
        self._has_warned = False
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._refuse_entity

    def take(self) -> list[tuple[str, Record]]:
        found, self._found = self._found, []
        return found

    def _refuse_entity(self, *details: Any) -> None:
        raise InputError(
            f"{self._reading.path}:{self.parser.CurrentLineNumber}: XML entities are refused, since they can "
            "read other files or fill the memory. Remove the DOCTYPE, and write their text in their place."
        )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        attributes = {name: value.translate(_RESTORED) for name, value in attributes.items()}
        if not self._open_tags and tag not in (*_SUITES, "testrun"):
            raise NoResults(
                f"{self._reading.path} is XML that starts with <{tag}>, and JUnit XML starts with "
                "<testsuites> or <testsuite>. Have the test runner write a JUnit report."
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
            self._case.data(text.translate(_RESTORED))

    def _end(self, _: str) -> None:
        tag = self._open_tags.pop()
        if self._case:
            element = self._case.end(tag)
            if len(self._open_tags) == self._case_depth:
                self._case = None
                self._add(element)
        elif tag in _SUITES:
            self._check_header(self._suites.pop())

    def _add(self, case: Element) -> None:
        if case.tag in _FAULTS:
            fault, case = case, Element("testcase", name="(suite)")
            case.append(fault)
        record = _record(case, self._inherited("name"), self._inherited("timestamp"))
        self._reading.retried += "other_attempts" in record
        for suite in self._suites:
            suite.cases += 1
            suite.failed += record["passed"] is False
        self._found.append((f":{self._case_line}", record))

    def _inherited(self, attribute: str) -> str | None:
        return next(filter(None, (suite.attributes.get(attribute) for suite in reversed(self._suites))), None)

    def _check_header(self, suite: _Suite) -> None:
        if self._has_warned:
            return
        claimed = {
            name: int(text)
            for name in ("tests", "failures", "errors")
            if re.fullmatch("[0-9]{1,15}", text := suite.attributes.get(name, "").strip())
        }
        before = len(self._reading.warnings)
        self._reading.compare_header("tests", claimed.get("tests"), suite.cases)
        faults = claimed.get("failures", 0) + claimed.get("errors", 0)
        # A header with only one of the two counts says no more than a least number.
        is_comparable = claimed.keys() >= {"failures", "errors"} or faults > suite.failed
        if len(self._reading.warnings) == before and is_comparable:
            self._reading.compare_header("failures and errors", faults, suite.failed)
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
