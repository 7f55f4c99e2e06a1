"""Copying a ledger to its published form while workers scan the copy."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from ledgerpress.analysis.scan import OtherLines, Scan
from ledgerpress.bulk.merging import merged_rows
from ledgerpress.bulk.pool import started
from ledgerpress.bulk.subtrees import root_of
from ledgerpress.bulk.worker import Job, Range
from ledgerpress.leaks.sightings import Sightings
from ledgerpress.ledger.reader import LedgerReader
from ledgerpress.tlog import Checkpoint

_LARGEST_RANGE = 2_000_000


@contextmanager
def _without_collector() -> Iterator[None]:
    """It would walk hundreds of thousands of new names, again and again, and find no cycle."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def scan_in_workers(reader: LedgerReader, job: Job, workers: int) -> tuple[Scan, Sightings]:
    """Writes `job.raw_file`, and completes `reader.problems`."""
    file_hash, size, lines = sha256(), 0, 0
    with job.raw_file.open("wb") as copy, started(workers, job) as pool, _without_collector():
        for segment, texts in reader.segment_texts():
            before_segment = start_line = lines
            start = size
            for text in texts:
                copy.write(text)
                file_hash.update(text)
                size, lines = size + len(text), lines + text.count(b"\n")
                # The first ranges are short, so that every worker has one at once.
                if size - start >= min(_LARGEST_RANGE, start // 4):
                    copy.flush()
                    pool.submit(Range(start, size - start, start_line, segment, before_segment))
                    start, start_line = size, lines
            if size > start:
                copy.flush()
                pool.submit(Range(start, size - start, start_line, segment, before_segment))
        answers = pool.answers()
        parts = sorted(
            (part for answer in answers for part in answer.parts), key=lambda part: part.lines_before
        )
        rows = merged_rows(answers, parts, job.rules)
    others, sightings = OtherLines(), Sightings()
    for part in parts:
        others.extend(part.others)
        sightings.extend(part.sightings)
        reader.problems.seen.extend(part.observations)
    root = root_of(subtree for part in parts for subtree in part.subtrees)
    return Scan(Checkpoint(lines, size, file_hash.hexdigest(), root), rows, others, job.rules), sightings
