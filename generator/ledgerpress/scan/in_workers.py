"""Scanning a large ledger: this process copies it to its published form, while workers read the copy.

The workers decode with msgspec, which halves the time. The scan must equal that of `scan_lines`.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, BinaryIO, NamedTuple

import msgspec
import numpy as np

from ledgerpress.leaks.lines import secrets_in_line, suspects
from ledgerpress.leaks.sightings import Sightings
from ledgerpress.ledger.decode import MAX_LINE_BYTES, decode_line, needs_full_grammar
from ledgerpress.ledger.fields import RowMapper
from ledgerpress.ledger.problems import Observations
from ledgerpress.ledger.reader import LedgerReader, line_of
from ledgerpress.model.entries import Row
from ledgerpress.model.field_paths import Records, UniformRecords
from ledgerpress.model.rules import Rules
from ledgerpress.scan.batches import Batch, batch_of_records, batch_of_rows
from ledgerpress.scan.packing import Merger, Packed, Packer
from ledgerpress.scan.scanning import REDACTION_MARK, OtherLines, Scan
from ledgerpress.system.workers import started
from ledgerpress.tlog.tree import Checkpoint, MerkleTree, Subtree, subtrees_of

_LARGEST_RANGE = 4_000_000
# A worker's memory follows the number of lines, where they are short.
_LINES_ENDING_A_RANGE = 20_000
_RANGES_AHEAD = 3
# Few enough that one odd line sends few others the slow way.
_BLOCK_LINES = 512

_decode_object = msgspec.json.Decoder(dict[str, Any]).decode
# Such an object cannot pass the grammar's limits on nesting or on digits, so it needs no check for them.
_Scalar = str | bool | float | Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | None
_decode_flat_object = msgspec.json.Decoder(dict[str, _Scalar]).decode
_REFUSALS = (msgspec.MsgspecError, ValueError, RecursionError)


class Job(NamedTuple):
    raw_file: Path
    rules: Rules
    allowed_secrets: frozenset[str] | None
    """None when nothing will be published, so that secrets are not looked for."""


class Range(NamedTuple):
    """Some whole lines of the copy, all from one segment."""

    start: int
    size: int
    lines_before: int
    segment: Path
    lines_before_segment: int


@dataclass
class Part:
    """All that a worker finds in one range, besides its rows."""

    observations: Observations
    subtrees: list[Subtree]
    others: OtherLines = field(default_factory=OtherLines)
    sightings: Sightings = field(default_factory=Sightings)
    may_nest: bool = False


def scan_in_workers(reader: LedgerReader, job: Job, workers: int) -> tuple[Scan, Sightings]:
    """Writes `job.raw_file`, completes `reader.problems`, and returns the scan and any secrets seen."""
    file_hash, tree, merger, others, sightings = sha256(), MerkleTree(), Merger(), OtherLines(), Sightings()
    merger.add(Packer(job.rules).pack(batch_of_rows([])))
    may_nest = False

    def take(answers: Iterator[tuple[Part, Packed]]) -> None:
        nonlocal may_nest
        for part, packed in answers:
            may_nest |= part.may_nest
            others.extend(part.others)
            sightings.extend(part.sightings)
            reader.problems.seen.extend(part.observations)
            for subtree in part.subtrees:
                tree.add(*subtree)
            merger.add(packed)

    with job.raw_file.open("wb") as copy, started(workers, __name__) as pool:
        for span in _ranges(reader, copy, file_hash.update):
            pool.submit(job, span)
            take(pool.answers(leaving=_RANGES_AHEAD * workers))
        take(pool.answers())
        size = copy.tell()
    checkpoint = Checkpoint(tree.size, size, file_hash.hexdigest(), tree.root().hex())
    return Scan(checkpoint, merger.rows(), others, job.rules, may_nest=may_nest), sightings


def _ranges(reader: LedgerReader, copy: BinaryIO, on_text: Callable[[bytes], None]) -> Iterator[Range]:
    """Copies the ledger, and yields each range of the copy once it has been written."""
    size = lines = 0
    for segment, texts in reader.segment_texts():
        before_segment = start_line = lines
        start = size
        for text in texts:
            copy.write(text)
            on_text(text)
            # NumPy counts six times as fast as `bytes.count`.
            size, lines = size + len(text), lines + int(np.count_nonzero(np.frombuffer(text, np.uint8) == 10))
            # The first ranges are short, so that every worker has one at once.
            if size - start >= min(_LARGEST_RANGE, start // 4) or lines - start_line >= _LINES_ENDING_A_RANGE:
                copy.flush()
                yield Range(start, size - start, start_line, segment, before_segment)
                start, start_line = size, lines
        if size > start:
            copy.flush()
            yield Range(start, size - start, start_line, segment, before_segment)


def _decoded(line: bytes) -> Any:
    """What `decode_line` returns, which has the last word on any line that msgspec refuses."""
    try:
        return decode_line(line) if needs_full_grammar(line) else _decode_object(line)
    except _REFUSALS:
        return decode_line(line)


@lru_cache(maxsize=64)
def _struct_decoder(keys: tuple[str, ...]) -> Callable[[bytes], Any]:
    names = {f"field_{number}": key for number, key in enumerate(keys)}
    fields: list[Any] = [(name, _Scalar) for name in names]
    struct = msgspec.defstruct("Record", fields, rename=names, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(struct).decode


def _flat_records(lines: list[bytes]) -> Records | None:
    """The lines' objects, if every line is an object in which nothing nests."""
    with suppress(*_REFUSALS):
        if max(map(len, lines)) <= MAX_LINE_BYTES and (keys := tuple(_decode_flat_object(lines[0]))):
            # Where all have the keys of the first, structs take a tenth off the whole scan.
            with suppress(*_REFUSALS):
                rows = map(msgspec.structs.astuple, map(_struct_decoder(keys), lines))
                return UniformRecords(dict(zip(keys, zip(*rows, strict=True), strict=True)))
            return Records(list(map(_decode_flat_object, lines)))
    return None


class _Worker:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._mapper, self._packer = RowMapper(job.rules.mapping), Packer(job.rules)

    def read(self, span: Range) -> tuple[Part, Packed]:
        with self._job.raw_file.open("rb", buffering=0) as file:
            file.seek(span.start)
            text = file.read(span.size)
        lines = text.split(b"\n")[:-1]
        part = Part(Observations(self._job.rules.mapping), subtrees_of(lines, lines_before=span.lines_before))
        if REDACTION_MARK in text:
            numbered = enumerate(lines, span.lines_before + 1)
            part.others.redacted = [number for number, line in numbered if REDACTION_MARK in line]
        batch = batch_of_rows([])
        for start in range(0, len(lines), _BLOCK_LINES):
            block, first_line = lines[start : start + _BLOCK_LINES], span.lines_before + start + 1
            if (allowed := self._job.allowed_secrets) is not None:
                for index in suspects(block):
                    part.sightings.add(first_line + index, secrets_in_line(block[index], allowed))
            batch.extend(self._batch(block, first_line, span, part))
        return part, self._packer.pack(batch)

    def _batch(self, block: list[bytes], first_line: int, span: Range, part: Part) -> Batch:
        records = _flat_records(block)
        part.may_nest |= not records
        values = [] if records else list(map(_decoded, block))
        if values and set(map(type, values)) == {dict}:
            records = Records(values)
        if records and (batch := batch_of_records(records, first_line, self._mapper)):
            part.observations.see_rows(block[0], records, batch.values, self._mapper)
            return batch
        rows = []
        values = list(records.objects()) if records else values
        for number, (raw, value) in enumerate(zip(block, values, strict=True), first_line):
            line = line_of(number, raw, value, self._mapper)
            part.observations.see(line, value, self._mapper, span.segment, number - span.lines_before_segment)
            part.others.note(line.entry)
            if isinstance(line.entry, Row):
                rows.append(line.entry)
        return batch_of_rows(rows)


_workers: dict[Path, _Worker] = {}


def work(job: Job, span: Range) -> tuple[Part, Packed]:
    """Answers one request in a worker process, which keeps its caches from one range to the next."""
    if job.raw_file not in _workers:
        _workers[job.raw_file] = _Worker(job)
    return _workers[job.raw_file].read(span)
