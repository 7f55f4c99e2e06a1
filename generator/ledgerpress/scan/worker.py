"""What a worker does with a range of the raw file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ledgerpress.leaks.lines import secrets_in_line, suspects
from ledgerpress.leaks.sightings import Sightings
from ledgerpress.ledger.fields import RowMapper
from ledgerpress.ledger.observations import Observations
from ledgerpress.ledger.reader import line_of
from ledgerpress.model.entries import Row
from ledgerpress.model.rules import Rules
from ledgerpress.scan.batches import Batch, PlainDecoder, batch_of, decoded
from ledgerpress.scan.packing import BatchPacker, Packed
from ledgerpress.scan.scanning import OtherLines
from ledgerpress.scan.splits import ExtraReader
from ledgerpress.tlog.tree import Subtree, subtrees_of

# Small enough that a batch stays in the processor's cache, and that one odd line slows few others.
_BATCH_LINES = 512


class Job(NamedTuple):
    raw_file: Path
    rules: Rules
    allowed_secrets: frozenset[str] | None
    """None when nothing will be published, so that secrets are not looked for."""


class Range(NamedTuple):
    start: int
    size: int
    lines_before: int
    segment: Path
    lines_before_segment: int


@dataclass
class Part:
    """All that one range holds."""

    observations: Observations
    subtrees: list[Subtree]
    others: OtherLines = field(default_factory=OtherLines)
    sightings: Sightings = field(default_factory=Sightings)
    rows: Packed | None = None


class _Worker:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._mapper, self._plain = RowMapper(job.rules.mapping), PlainDecoder(job.rules.mapping)
        self._extras = ExtraReader(job.rules)
        self._packer = BatchPacker(job.rules)

    def read(self, span: Range) -> Part:
        with self._job.raw_file.open("rb", buffering=0) as file:
            file.seek(span.start)
            text = file.read(span.size)
        lines = text.split(b"\n")[:-1]
        part = Part(Observations(self._job.rules.mapping), subtrees_of(lines, lines_before=span.lines_before))
        if b"[REDACTED:" in text:
            part.others.redacted = [
                n for n, line in enumerate(lines, span.lines_before + 1) if b"[REDACTED:" in line
            ]
        for start in range(0, len(lines), _BATCH_LINES):
            block, first_line = lines[start : start + _BATCH_LINES], span.lines_before + start + 1
            if (allowed := self._job.allowed_secrets) is not None:
                for index in suspects(block):
                    part.sightings.add(first_line + index, secrets_in_line(block[index], allowed))
            if batch := self._plain_batch(block, first_line):
                self._observe_plain(batch, block, span, part)
                self._packer.add(batch)
            elif rows := self._rows(block, first_line, span, part):
                extras = [self._extras.read(row) if self._extras.wants(row) else None for row in rows]
                self._packer.add(batch_of(rows), extras)
        part.rows = self._packer.end_range()
        return part

    def _plain_batch(self, block: list[bytes], first_line: int) -> Batch | None:
        if not self._plain.applies or self._extras.reads_every_row:
            return None
        batch = self._plain.batch(block, first_line)
        # The untested rows of a run keep their reasons.
        return None if batch and None in batch.passed and any(batch.run) else batch

    def _observe_plain(self, batch: Batch, block: list[bytes], span: Range, part: Part) -> None:
        """Plain rows have little to warn of, so one or two are read in full to stand for them all."""
        shown = {0}
        if "" in batch.why:
            silent = (i for i, why in enumerate(batch.why) if not why and batch.passed[i] is False)
            shown.add(next(silent, 0))
        for index in sorted(shown):
            self._rows(block[index : index + 1], batch.line[index], span, part)
        part.observations.readable += len(block) - len(shown)
        part.observations.unmatched_fields -= {
            name
            for name in part.observations.unmatched_fields
            if any(getattr(batch, name.replace("ts", "time"), ()))
        }

    def _rows(self, block: list[bytes], first_line: int, span: Range, part: Part) -> list[Row]:
        rows = []
        for number, raw in enumerate(block, first_line):
            value = decoded(raw)
            line = line_of(number, raw, value, self._mapper)
            part.observations.see(line, value, self._mapper, span.segment, number - span.lines_before_segment)
            part.others.note(line.entry)
            if isinstance(line.entry, Row):
                rows.append(line.entry)
        return rows


_workers: dict[Path, _Worker] = {}


def work(job: Job, span: Range) -> Part:
    if job.raw_file not in _workers:
        _workers[job.raw_file] = _Worker(job)
    return _workers[job.raw_file].read(span)
