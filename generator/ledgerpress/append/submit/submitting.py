"""Fetches, appends and pushes until the push is accepted, or keeps the rows for later."""

import json
import random
import shlex
import shutil
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ledgerpress.append.submit.finished_rows import keep
from ledgerpress.append.submit.remote import LedgerCopy, RemoteLedger
from ledgerpress.append.submit.results import NamedResults, WorkingCopyResults
from ledgerpress.append.target import own_segments, refuse_other_mapping
from ledgerpress.convert.account import tally_text
from ledgerpress.convert.conversion import Options
from ledgerpress.errors import InputError
from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.tally import Tally
from ledgerpress.project.evidence import Listener
from ledgerpress.settings.load import load_settings
from ledgerpress.system.ci import ci_job, set_outputs
from ledgerpress.system.git import GitError
from ledgerpress.system.work_folder import scratch_folder

# A race is lost only to a job that then leaves it, so this many jobs can submit at the same moment.
_MOST_TRIES = 100
# A failure that no other job explains may be the network's, and is worth a little patience.
_PAUSES_AFTER_FAILURE = (0.25, 0.5, 1.5)
_LONGEST_PAUSE = 8
_ROWS_SHOWN = 3

Results = NamedResults | WorkingCopyResults
Preview = Callable[[Sequence[Path], Sequence[bytes]], None]
"""Takes the published ledger's segments, and the lines that a pull request would add to them."""


@dataclass(frozen=True)
class SubmitOptions:
    remote: str = "origin"
    branch: str | None = None
    ledger: Path | None = None
    default_agent: str | None = None
    again: bool = False
    dry_run: bool = False


class Submission:
    """One run of `submit`. It tells `say` what it did, and raises InputError if rows did not get through."""

    def __init__(self, options: SubmitOptions, say: Callable[[str], None], listener: Listener) -> None:
        self._options, self._say, self._listener = options, say, listener
        self._folder = Path()
        self._settings = load_settings(self._folder)
        self._job = ci_job()
        self._lines: list[bytes] | None = None
        """The lines that the ledger lacked when it was last fetched."""

    def run(self, names: Sequence[str], converting: Options, preview: Preview) -> None:
        results = self._results(names, converting)
        if self._options.dry_run or self._reason_not_to_push():
            self._look(results, preview)
        else:
            try:
                self._send(results)
            except InputError as error:
                raise InputError(f"{error}\n{self._kept(results)}") from None
        if results.has_unreadable_files:
            raise InputError("Some results could not be read. The warnings above say which, and why.")

    def _results(self, names: Sequence[str], converting: Options) -> Results:
        settings, options = self._settings, self._options
        if not names:
            if not settings.branch or options.branch not in (None, settings.branch) or options.ledger:
                raise InputError("Name the files of results to submit, as in: ledgerpress submit results.xml")
            return WorkingCopyResults(self._folder, settings)
        own = own_segments(settings, self._folder) or [self._folder / settings.ledger[-1]]
        if not options.ledger or options.ledger.resolve() in map(Path.resolve, own):
            refuse_other_mapping(settings, own[-1])
        ledger = options.ledger or own[-1]
        return NamedResults(
            names, ledger, converting, settings, default_agent=options.default_agent, again=options.again
        )

    def _reason_not_to_push(self) -> str | None:
        if self._job and self._job.is_pull_request:
            return "This is a pull request, so nothing is pushed."
        if self._job and self._job.side_branch and not self._options.branch:
            return (
                f"This job tests the branch {one_line(self._job.side_branch)}, so nothing is pushed. To "
                "publish a side branch's results, name the ledger's branch with --branch."
            )
        return None

    def _remote(self) -> RemoteLedger:
        options = self._options
        return RemoteLedger(self._folder, self._settings, options.remote, options.branch, options.ledger)

    def _compared(self, remote: RemoteLedger, tip: str | None, results: Results, folder: Path) -> LedgerCopy:
        shutil.rmtree(folder, ignore_errors=True)
        copy = remote.copy_of(tip, folder)
        if tip and isinstance(results, WorkingCopyResults):
            remote.remember(tip)
        self._lines = results.new_lines(copy)
        return copy

    def _look(self, results: Results, preview: Preview) -> None:
        with scratch_folder() as scratch, self._remote().opened() as remote:
            try:
                copy = self._compared(remote, remote.fetch(), results, scratch / "ledger")
            except GitError as error:
                raise InputError(f"Cannot fetch {remote}. Git says: {error}") from None
            lines = self._lines or []
            self._tell_account(results)
            if reason := self._reason_not_to_push():
                self._say(reason)
                preview(copy.files, lines)
                return
            for line in lines[:_ROWS_SHOWN]:
                self._say(f"  {one_line(shortened(line.decode(errors='replace'), 600))}")
            self._say(f"Would push {_counted(lines)} to {remote}.")

    def _send(self, results: Results) -> None:
        with scratch_folder() as scratch, self._remote().opened() as remote:
            commit = self._until_pushed(remote, results, scratch / "ledger")
            if commit and self._settings.branch == remote.branch:
                with suppress(GitError):
                    remote.remember(commit)
        self._tell_account(results)
        set_outputs({"published": "true"})
        if not commit:
            self._say(f"{remote} already has these results, so nothing was pushed.")
            return
        what = _counted(self._lines) if self._lines else "the amended ledger"
        self._say(f"Pushed {what} to {remote}, as commit {commit[:12]}.")
        if self._settings.branch and not self._job:
            self._say("A push to that branch starts no workflow. The site shows this after its next build.")
        elif not self._job:
            self._say("Your checkout is unchanged. 'git pull' brings the rows into it.")

    def _until_pushed(self, remote: RemoteLedger, results: Results, folder: Path) -> str | None:
        """Returns the commit that was pushed, or None if the ledger lacks nothing."""
        pauses, refused_at = list(_PAUSES_AFTER_FAILURE), list[str | None]()
        failure = GitError()
        for attempt in range(_MOST_TRIES):
            try:
                tip = remote.fetch()
            except GitError as error:
                if not pauses:
                    raise InputError(f"Cannot fetch {remote}. Git says: {error}") from None
                time.sleep(pauses.pop(0) * random.uniform(1, 2))
                continue
            if commit := remote.accepted_after_all(tip):
                return commit
            if tip not in refused_at:
                pauses = list(_PAUSES_AFTER_FAILURE)
            elif pauses:
                time.sleep(pauses.pop(0) * random.uniform(1, 2))
            else:
                raise InputError(f"Cannot push to {remote}. Git says: {failure}\n{self._remedy()}")
            copy = self._compared(remote, tip, results, folder)
            copy.append(self._lines or [])
            if not (copy.changed and (self._lines or copy.parent)):
                return None
            try:
                return remote.push(copy, self._message())
            except GitError as error:
                failure, refused_at = error, [tip]
                # Jobs that lost together should not come back together.
                time.sleep(random.uniform(0, min(0.25 * 2**attempt, _LONGEST_PAUSE)))
        raise InputError(
            f"Cannot push to {remote}: it moved on in each of {_MOST_TRIES} tries. Git says: {failure}"
        )

    def _remedy(self) -> str:
        remedy = "The job needs the right to push, which in GitHub Actions is 'contents: write'."
        own_branch = " If the branch is protected, give the ledger a branch of its own: see docs/ci.md."
        return remedy + ("" if self._settings.branch else own_branch)

    def _message(self) -> str:
        subject = f"Add {_counted(self._lines)}" if self._lines else "Amend the ledger"
        if not self._job:
            return f"{subject}\n"
        # A push with a token of the team's own would otherwise start the tests again, for ever.
        return f"{subject}\n\nFrom {self._job.fields.get('url', 'a CI job')}\n\n[skip ci]\n"

    def _kept(self, results: Results) -> str:
        if isinstance(results, WorkingCopyResults):
            return "The rows are still in your copy of the ledger. Run 'ledgerpress submit' again later."
        lines = results.new_lines(None) if self._lines is None else self._lines
        for warning in results.account()[1]:
            self._listener.warn(warning)
        if not lines:
            return "There were no new rows to keep."
        try:
            file = keep(lines, self._folder)
        except OSError as error:
            return f"The rows could not be kept either: {error.strerror}. Submit the same files again."
        set_outputs({"unsent": str(file.resolve()), "unsent-name": f"ledgerpress-unsent-{file.stem}"})
        command = ["ledgerpress", "submit", file.as_posix()]
        command += ["--remote", self._options.remote] * (self._options.remote != "origin")
        command += ["--branch", self._options.branch] if self._options.branch else []
        command += ["--ledger", str(self._options.ledger)] if self._options.ledger else []
        return f"Kept {_counted(lines)}. To submit them later, from any clone:\n  {shlex.join(command)}"

    def _tell_account(self, results: Results) -> None:
        lines, warnings = results.account()
        for warning in warnings:
            self._listener.warn(warning)
        for line in lines:
            self._say(line)


def _counted(lines: Sequence[bytes]) -> str:
    verdicts = Counter(map(_verdict, lines))
    text = tally_text(Tally(verdicts["True"], verdicts["False"], verdicts["None"])) if lines else "nothing"
    return text + (f" and {verdicts['other']:,} other lines" if verdicts["other"] else "")


def _verdict(line: bytes) -> str:
    with suppress(ValueError, TypeError, KeyError):
        row = json.loads(line)
        if isinstance(row["passed"], bool | None) and not row.get("control"):
            return str(row["passed"])
    return "other"
