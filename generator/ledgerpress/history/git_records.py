"""Works out a snapshot record for each version of the ledger in git. Nothing is stored."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from ledgerpress.convert import effective_mapping
from ledgerpress.errors import InputError
from ledgerpress.figures.prefixes import record_of
from ledgerpress.history.git_versions import Repository, Version
from ledgerpress.history.raw_ledger import RawLedger, lines_however_unreadable
from ledgerpress.ledger.reader import LedgerReader
from ledgerpress.model.entries import Line
from ledgerpress.model.published.history import Record
from ledgerpress.model.rules import FieldMapping
from ledgerpress.project.opening import Project
from ledgerpress.scan.scanning import scan_lines
from ledgerpress.system.workers import usable_cores


class GitRecords:
    """Nearly every version is a prefix of the next, so only the last one before a rewrite is parsed."""

    def __init__(
        self, project: Project, today: RawLedger, scratch: Path, skipped_commits: Collection[str]
    ) -> None:
        self._repository = Repository(project.folder)
        self._today = today
        self._scratch = scratch
        self.ledgers = [today]
        self._mappings: list[tuple[RawLedger, FieldMapping, FieldMapping]] = []
        versions = [v for v in self._repository.versions(project.settings) if v.commit not in skipped_commits]
        # A blob's hash begins with its size, so each version is hashed anew. That part releases the GIL.
        with ThreadPoolExecutor(usable_cores()) as threads:
            list(threads.map(lambda v: today.size_of_prefix(v.segments, self._repository.read), versions))
        placed = [(version, *self._place(version)) for version in reversed(versions)][::-1]
        for ledger in self.ledgers:
            ledger.hash_prefixes(sizes=[size for _, holder, size in placed if holder is ledger])
        self.records = [self._record(version, holder, size) for version, holder, size in placed]
        """The records in order of commit. All are in epoch 1 until the caller sets their epochs."""
        self.amendments_at = {version.commit: version.amendments for version in versions}

    def _place(self, version: Version) -> tuple[RawLedger, int]:
        """Returns a ledger that starts with this version, and the version's size in bytes."""
        read = cache(self._repository.read)
        for ledger in dict.fromkeys([self._today, self.ledgers[-1]]):
            if (size := ledger.size_of_prefix(version.segments, read)) is not None:
                return ledger, size
        folder = self._scratch / version.commit
        folder.mkdir()
        segments = [folder / f"{index}.jsonl" for index in range(len(version.segments))]
        for path, blob in zip(segments, version.segments, strict=True):
            data = read(blob.oid)
            if data.startswith(b"version https://git-lfs"):
                raise InputError(
                    f"The ledger of commit {version.commit[:12]} is in Git LFS and is no prefix of "
                    'today\'s, so it cannot be read. Remove history = "git", and keep history with '
                    "'ledgerpress snapshot'."
                )
            path.write_bytes(data)
        rules, raw_file = self._today.scan.rules, folder / "ledger"
        scan = scan_lines(_copied_to(raw_file, LedgerReader(segments, rules.mapping)), rules)
        for path in segments:
            path.unlink()
        self.ledgers.append(RawLedger(raw_file, scan))
        return self.ledgers[-1], scan.checkpoint.bytes

    def _record(self, version: Version, holder: RawLedger, size: int) -> Record:
        lines = holder.lines_within(size)
        # A mapping under which no site could have been built published no counts, so try the next.
        for mapping in chain((self._effective(holder, given) for given in version.mappings), [None]):
            record = record_of(holder.prefix(lines, mapping), epoch=1)
            if record.counts.unreadable <= record.counts.tally.rows + record.counts.other:
                break
        return replace(record, commit=version.commit)

    def amendments_as_first_committed(self) -> dict[str, bytes]:
        return {path: self._repository.read(oid) for path, oid in self._repository.first_amendments.items()}

    def _effective(self, holder: RawLedger, given: FieldMapping) -> FieldMapping:
        for known_holder, known, effective in self._mappings:
            if known_holder is holder and known == given:
                return effective
        try:
            effective = effective_mapping([holder.path], given)
        except InputError:
            effective = given
        self._mappings.append((holder, given, effective))
        return effective


def _copied_to(path: Path, reader: LedgerReader) -> Iterator[Line]:
    with path.open("wb") as file:
        for line in lines_however_unreadable(reader):
            file.write(line.raw + b"\n")
            yield line
