"""Scanning a large raw file on several cores.

The reading stays independent of a large build's: ijson decodes each line, `RowMapper.entry` reads it, and the
Merkle tree grows a leaf at a time. The scan must equal that of `scan_lines`.
"""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ledgerpress.ledger.decode import decode_lines
from ledgerpress.ledger.fields import RowMapper
from ledgerpress.ledger.reader import line_of
from ledgerpress.model.entries import Row
from ledgerpress.model.rules import Rules
from ledgerpress.model.verdicts import Words
from ledgerpress.scan.batches import batch_of_rows
from ledgerpress.scan.packing import Merger, Packed, Packer
from ledgerpress.scan.scanning import REDACTION_MARK, OtherLines, Scan
from ledgerpress.system.workers import started
from ledgerpress.tlog.tree import Checkpoint, MerkleTree, Subtree, root_of
from ledgerpress.verify.blocks import Block, Place, lines_at

_BLOCKS_AHEAD = 3


class Job(NamedTuple):
    raw_file: Path
    rules: Rules
    words: Words


class Part(NamedTuple):
    subtrees: list[Subtree]
    others: OtherLines
    packed: Packed


def scan_in_workers(blocks: Iterable[Block], job: Job, workers: int) -> Scan:
    file_hash, size, tree, merger, others = sha256(), 0, MerkleTree(), Merger(), OtherLines()
    merger.add(Packer(job.rules).pack(batch_of_rows([])))

    def take(parts: Iterator[Part]) -> None:
        for part in parts:
            for subtree in part.subtrees:
                tree.add(*subtree)
            others.extend(part.others)
            merger.add(part.packed)

    with started(workers, __name__) as pool:
        for block in blocks:
            pool.submit(job, block.place)
            file_hash.update(text := block.text())
            size += len(text)
            take(pool.answers(leaving=_BLOCKS_AHEAD * workers))
        take(pool.answers())
    checkpoint = Checkpoint(tree.size, size, file_hash.hexdigest(), tree.root().hex())
    return Scan(checkpoint, merger.rows(), others, job.rules)


def _subtrees(lines: list[bytes], lines_before: int) -> Iterator[Subtree]:
    done = 0
    while done < len(lines):
        # A full subtree starts at a multiple of its size.
        height = (len(lines) - done).bit_length() - 1
        while (lines_before + done) % (1 << height):
            height -= 1
        yield height, root_of(lines[done : done + (1 << height)])
        done += 1 << height


_readers: dict[Path, tuple[RowMapper, Packer]] = {}


def work(job: Job, place: Place) -> Part:
    """Answers one request in a worker process, which keeps its caches from one block to the next."""
    if job.raw_file not in _readers:
        _readers[job.raw_file] = RowMapper(job.rules.mapping, job.words), Packer(job.rules)
    mapper, packer = _readers[job.raw_file]
    lines, others, rows = lines_at(job.raw_file, place), OtherLines(), []
    for number, (raw, value) in enumerate(decode_lines(lines), place.lines_before + 1):
        if REDACTION_MARK in raw:
            others.redacted.append(number)
        others.note(entry := line_of(number, raw, value, mapper).entry)
        if isinstance(entry, Row):
            rows.append(entry)
    return Part(list(_subtrees(lines, place.lines_before)), others, packer.pack(batch_of_rows(rows)))
