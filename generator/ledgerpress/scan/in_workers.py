"""Copying a ledger to its published form while workers scan the copy."""

from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import BinaryIO

from ledgerpress.leaks.sightings import Sightings
from ledgerpress.ledger.reader import LedgerReader
from ledgerpress.scan.merging import Merger
from ledgerpress.scan.scanning import OtherLines, Scan
from ledgerpress.scan.worker import Job, Part, Range
from ledgerpress.system.workers import started
from ledgerpress.tlog.tree import Checkpoint, MerkleTree

_LARGEST_RANGE = 2_000_000
_RANGES_AHEAD = 3


def _ranges(reader: LedgerReader, copy: BinaryIO, also: Callable[[bytes], None]) -> Iterator[Range]:
    """Each is in the copy by the time that it is given."""
    size = lines = 0
    for segment, texts in reader.segment_texts():
        before_segment = start_line = lines
        start = size
        for text in texts:
            copy.write(text)
            also(text)
            size, lines = size + len(text), lines + text.count(b"\n")
            # The first ranges are short, so that every worker has one at once.
            if size - start >= min(_LARGEST_RANGE, start // 4):
                copy.flush()
                yield Range(start, size - start, start_line, segment, before_segment)
                start, start_line = size, lines
        if size > start:
            copy.flush()
            yield Range(start, size - start, start_line, segment, before_segment)


def scan_in_workers(reader: LedgerReader, job: Job, workers: int) -> tuple[Scan, Sightings]:
    """Writes `job.raw_file`, and completes `reader.problems`."""
    file_hash, merger, others, sightings = sha256(), Merger(job.rules), OtherLines(), Sightings()
    tree = MerkleTree()

    def take(parts: Iterator[Part]) -> None:
        for part in parts:
            others.extend(part.others)
            sightings.extend(part.sightings)
            reader.problems.seen.extend(part.observations)
            for subtree in part.subtrees:
                tree.add(*subtree)
            if part.rows:
                merger.add(part.rows)

    with job.raw_file.open("wb") as copy, started(workers, "ledgerpress.scan.worker") as pool:
        for span in _ranges(reader, copy, file_hash.update):
            pool.submit(job, span)
            take(pool.answers(leaving=_RANGES_AHEAD * workers))
        take(pool.answers())
        size = copy.tell()
    checkpoint = Checkpoint(tree.size, size, file_hash.hexdigest(), tree.root().hex())
    return Scan(checkpoint, merger.rows(), others, job.rules), sightings
