"""The published raw file: its lines, the hashes of its prefixes, and a scan of it under any rules."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.ledger.decode import decode_block
from ledgerpress.ledger.fields import RowMapper
from ledgerpress.ledger.reader import line_of
from ledgerpress.model.display import file_size
from ledgerpress.model.entries import Line
from ledgerpress.model.rules import Rules
from ledgerpress.model.verdicts import Words
from ledgerpress.scan.scanning import Scan, scan_lines
from ledgerpress.tlog.tree import Checkpoint, LogHasher
from ledgerpress.verify.source import LARGEST_FILE

_BLOCK_BYTES = 1 << 18


class RawFile:
    """The first `most_lines` lines of a file. Unlike a ledger, it is never unzipped or transcoded."""

    def __init__(self, path: Path, most_lines: int) -> None:
        self.path = path
        self.most_lines = most_lines

    def _all_lines(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            while line := file.readline(LARGEST_FILE):
                if len(line) == LARGEST_FILE:
                    raise InputError(f"The raw file has a line over the limit of {file_size(LARGEST_FILE)}.")
                yield line.rstrip(b"\r\n")

    def lines(self) -> Iterator[bytes]:
        return islice(self._all_lines(), self.most_lines)

    def has_later_lines(self) -> bool:
        return next(islice(self._all_lines(), self.most_lines, None), None) is not None

    def checkpoints(self, sizes: Iterable[int]) -> dict[int, Checkpoint]:
        """For each number of lines that the file has."""
        wanted, hasher = set(sizes), LogHasher()
        found = {0: hasher.checkpoint()}
        for line in islice(self.lines(), min(self.most_lines, max(wanted, default=0))):
            hasher.add(line)
            if hasher.lines in wanted:
                found[hasher.lines] = hasher.checkpoint()
        return found

    def scan(self, rules: Rules, words: Words) -> Scan:
        return scan_lines(self._entries(RowMapper(rules.mapping, words)), rules)

    def _blocks(self) -> Iterator[list[bytes]]:
        block: list[bytes] = []
        size = 0
        for line in self.lines():
            block.append(line)
            size += len(line) + 1
            if size >= _BLOCK_BYTES:
                yield block
                block, size = [], 0
        yield block

    def _entries(self, mapper: RowMapper) -> Iterator[Line]:
        pairs = (pair for block in self._blocks() for pair in zip(block, decode_block(block), strict=True))
        for number, (raw, value) in enumerate(pairs, 1):
            yield line_of(number, raw, value, mapper)
