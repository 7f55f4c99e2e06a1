"""Running a check and appending its row."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ledgerpress.append.record.request import RecordRequest
from ledgerpress.append.record.running import CheckResult, Echo, Interruption, run
from ledgerpress.append.record.transcript import on_new_line
from ledgerpress.append.target import ledger_to_append_to, segments_with
from ledgerpress.errors import EvidenceError, InputError
from ledgerpress.leaks.text import checked_allowances, find_secrets, home_path_edits, redact_value
from ledgerpress.leaks.views import Edit
from ledgerpress.ledger.append import appending, row_line, time_now
from ledgerpress.model.display import one_line
from ledgerpress.settings.load import load_settings
from ledgerpress.system.ci import ci_job

VERDICT_NAMES = {True: "a pass", False: "a failure", None: "an untested row"}


@dataclass(frozen=True)
class Recorded:
    """A row that is on disk. It is true in an `if` when `record` would exit 0."""

    passed: bool | None
    """The check's own verdict, also for a control. None when untested."""
    control: bool
    ran: bool
    """False when the key already had a receipt, which this then describes."""
    fields: Mapping[str, Any]
    """The line's whole JSON object."""
    ledger: Path

    def __bool__(self) -> bool:
        return self.passed is (not self.control)


class Recorder:
    def __init__(self, request: RecordRequest, echo: Echo | None) -> None:
        settings = load_settings(request.folder)
        self._request, self._echo, self._mapping = request, echo, settings.rules.mapping
        self._allowed = checked_allowances(settings.allowed_secrets, settings.source)
        request.validate(self._mapping, self._allowed)
        request.validate_measures(settings.rules)
        self._ledger = ledger_to_append_to(request.ledger, request.folder)
        # These are copied now, because a function may change the working folder or the extra fields.
        self._file = self._ledger.absolute()
        self._extra = json.loads(json.dumps(dict(request.extra)))
        self.interruption = Interruption()
        self.remarks: list[str] = []
        """Our own words in the row, such as a time-out, which the live output did not show."""

    def record(self) -> Recorded:
        if (earlier := self._begin()) is not None:
            return earlier
        with self.interruption.held():
            fields = self._run()
            try:
                with appending(self._file) as ledger:
                    ledger.write([row_line(fields)])
            except InputError as error:
                verdict = VERDICT_NAMES[fields["passed"]]
                raise InputError(
                    f"The check ran and gave {verdict}, which is NOT recorded. {error}"
                ) from None
        return Recorded(fields["passed"], self._request.control, True, fields, self._ledger)

    def _begin(self) -> Recorded | None:
        """Checks that the ledger can be written, and writes the key's intent. Returns an earlier receipt."""
        key, settle = self._request.key, self._request.settle
        with appending(self._ledger) as ledger:
            if key is None:
                return None
            from ledgerpress.append.record.keys import key_state
            from ledgerpress.model.entries import Control

            # One hold of the lock covers the search and the intent, so only one racer finds the key unused.
            state = key_state(key, segments_with(self._ledger, self._request.folder), self._mapping)
            if receipt := state.receipt:
                row = receipt.result if isinstance(receipt, Control) else receipt
                return Recorded(row.passed, isinstance(receipt, Control), False, row.fields, self._ledger)
            if state.intent_in and not settle:
                raise EvidenceError(
                    f"{state.intent_in}: key '{one_line(key)}' has an intent and no receipt, so its effect "
                    "may have landed, and it is not run again. Unless it is still running, settle it: repeat "
                    "this with --settle and --observe CMD, where CMD exits 0 if the effect is there."
                )
            if settle and not state.intent_in:
                raise InputError(
                    f"{self._ledger} has no intent for key '{one_line(key)}', so there is nothing to settle. "
                    "Check the key's spelling."
                )
            if not settle:
                ledger.write([row_line(self._whole_row({}) | {"intent": key})])
        return None

    def _run(self) -> dict[str, Any]:
        request, started = self._request, time.monotonic()
        steps = [None if request.settle else request.check, request.observer]
        results = [run(s, request.timeout, self._echo, self.interruption) for s in steps if s is not None]
        self.remarks = self._redacted(list(dict.fromkeys(each.remark for each in results if each.remark)))
        verdict = results[-1]
        # A check that broke has not shown that it can tell bad input from good, nor what became of an effect.
        is_untested = (request.control or request.settle) and not verdict.judged
        fields: dict[str, Any] = {
            "passed": None if is_untested else verdict.passed,
            "why": self._why(verdict),
        }
        if len(results) == 2:
            # The command's output stays out of `why`, so that the observer's decides the failure's cause.
            fields |= {"claimed": results[0].passed, "command_output": self._why(results[0])}
        if request.control:
            fields["control"] = True
        fields = self._whole_row(
            {**fields, "seconds": round(time.monotonic() - started, 3), **request.measures}
        )
        if request.key and not (request.settle and is_untested):
            # The key is not redacted, because two keys that were redacted alike would be taken for one.
            fields["receipt"] = request.key
        return fields

    def _why(self, result: CheckResult) -> str:
        text = on_new_line(result.output.text(self._removals), result.remark)
        if result.exit_code is None:
            return text
        return f"exit={result.exit_code} {text}" if text else f"exit={result.exit_code}"

    def _removals(self, text: str) -> list[Edit]:
        """Returns the edits that remove secrets and user names, in order and with overlaps joined."""
        edits = [secret.removal() for secret in find_secrets(text, self._allowed)]
        names = [] if self._request.keep_home_paths else home_path_edits(text)
        apart: list[Edit] = []
        for edit in sorted(edits + names, key=lambda edit: (edit.start, -edit.end)):
            if apart and edit.start < apart[-1].end:
                apart[-1] = apart[-1]._replace(end=max(edit.end, apart[-1].end))
            else:
                apart.append(edit)
        return apart

    def _whole_row(self, result: dict[str, Any]) -> dict[str, Any]:
        names = {name: value for name, value in self._request.names.items() if value is not None}
        row = {"ts": time_now()} | names | result | self._extra
        if job := ci_job():
            row |= {name: value for name, value in job.fields.items() if name not in row}
        fields: dict[str, Any] = self._redacted(row)
        return fields

    def _redacted(self, value: Any) -> Any:
        return redact_value(value, keep_home_paths=self._request.keep_home_paths, allowed=self._allowed)
