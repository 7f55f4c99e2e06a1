"""Appending other tools' results to a ledger, all or none."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from ledgerpress.append.known_rows import Arrival, match_arrivals
from ledgerpress.append.target import ledger_to_append_to, segments_with
from ledgerpress.convert.account import Account, FileAccount, counted, tally_text
from ledgerpress.convert.conversion import Options, convert
from ledgerpress.convert.inputs import InputFile, Scratch, find_inputs
from ledgerpress.errors import InputError
from ledgerpress.ledger.append import appending
from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.rules import FieldMapping, Rules
from ledgerpress.model.tally import Tally
from ledgerpress.settings.load import load_settings, with_mapping

_ROWS_SHOWN = 3
_SHOWN_LENGTH = 600


@dataclass
class ImportReport:
    lines: list[str]
    warnings: list[str]


@dataclass
class _Batch:
    """The converted rows, kept in a temporary file, and which of them are new to the ledger."""

    spool: Path
    arrivals: dict[FileAccount, Arrival] = field(default_factory=dict)
    verdicts: list[Any] = field(default_factory=list)

    def ids(self) -> Iterator[str | None]:
        return (each for arrival in self.arrivals.values() for each in arrival.new_ids())

    def new_lines(self) -> Iterator[bytes]:
        with self.spool.open("rb") as rows:
            for line, row_id in zip(rows, self.ids(), strict=True):
                if row_id:
                    # `source` is a row's last field.
                    yield line.removesuffix(b"}}\n") + f', "id": "{row_id}"}}}}'.encode()


def import_files(
    names: Sequence[str],
    ledger: Path | None,
    options: Options,
    *,
    fields: Mapping[str, str],
    verdicts: Mapping[str, str],
    dry_run: bool = False,
) -> ImportReport:
    folder = Path()
    settings = load_settings(folder)
    target = ledger_to_append_to(ledger, folder)
    # The settings' fields describe the ledger, and not what is imported into it.
    words = Rules(FieldMapping(verdicts=settings.rules.mapping.verdicts))
    options = replace(
        options,
        mapping=with_mapping(words, fields, verdicts).mapping,
        is_permanent=True,
        allowed_secrets=settings.allowed_secrets,
    )
    scratch = Scratch()
    segments = segments_with(target, folder)
    files = find_inputs(names, scratch, leave_out=segments)
    _refuse_the_ledger_itself(files, segments)
    try:
        batch = _Batch(scratch.path("rows.jsonl"))
        account = _convert(files, options, target, batch)
    except InputError as error:
        raise InputError(f"{error}\nNothing was appended.") from None
    except OSError as error:
        raise InputError(
            f"Cannot write rows to the temporary folder: {error.strerror}. Free some space there."
        ) from None
    arrivals = list(batch.arrivals.values())
    if dry_run or not arrivals:
        match_arrivals(arrivals, segments)
    else:
        with appending(target) as appender:
            match_arrivals(arrivals, segments_with(target, folder))
            if any(batch.ids()):
                # An import that was killed may have left the start of the first row that is lacking.
                appender.write(batch.new_lines(), resume=True)
    return _report(account, batch, target, dry_run=dry_run)


def _refuse_the_ledger_itself(files: Sequence[InputFile], segments: Sequence[Path]) -> None:
    own = {path.resolve() for path in segments}
    for file in files:
        if file.path.resolve() in own:
            raise InputError(
                f"{file.path} is the ledger itself, so importing it would count its rows twice. "
                "Name another ledger with --ledger."
            )


def _convert(files: Sequence[InputFile], options: Options, target: Path, batch: _Batch) -> Account:
    with batch.spool.open("wb") as spool:

        def take(file: FileAccount, line: bytes, verdict: bool | str | None, digest: str) -> None:
            if file not in batch.arrivals:
                batch.arrivals[file] = Arrival(_place(file.input, target, options.names))
            batch.arrivals[file].digests.append(digest)
            batch.verdicts.append(verdict)
            spool.write(line + b"\n")

        account = convert(files, options, take)
    for file, arrival in batch.arrivals.items():
        arrival.is_timed = file.has_clock_times
    return account


def _place(file: InputFile, ledger: Path, names: Mapping[str, str]) -> str:
    """Returns a digest of the given names and the file's path from the ledger, which any clone shares."""
    try:
        path = Path(os.path.relpath(file.path.resolve(), ledger.resolve().parent))
    except ValueError:
        # Windows has no relative path to another drive.
        path = file.path.resolve()
    where = file.label if file.is_stream else path.as_posix()
    return hashlib.sha256(json.dumps([where, sorted(names.items())]).encode()).hexdigest()[:12]


def _report(account: Account, batch: _Batch, target: Path, *, dry_run: bool) -> ImportReport:
    new = Counter(verdict for verdict, row_id in zip(batch.verdicts, batch.ids(), strict=True) if row_id)
    known = len(batch.verdicts) - new.total()
    added = tally_text(Tally(new[True], new[False], new[None])) if new else "nothing"
    if new["other"]:
        added += f" and {new['other']:,} controls and intents"
    lines = account.summary()
    if dry_run and new:
        lines.append("First rows:")
        first = islice(batch.new_lines(), _ROWS_SHOWN)
        lines += [f"  {one_line(shortened(line.decode(), _SHOWN_LENGTH))}" for line in first]
    lines.append(
        f"{'Would append' if dry_run else 'Appended'} {added} to {target}."
        + (f" It already has {counted(known, 'row')} of these files." if known else "")
    )
    rewritten = [
        f"{one_line(file.label)} has changed other than by growing since it was imported, so it is "
        "taken for a new run, and all its rows are new."
        for file, arrival in batch.arrivals.items()
        if arrival.was_rewritten
    ]
    return ImportReport(lines, [*account.warnings(), *rewritten])
