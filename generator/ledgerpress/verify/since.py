"""Compares a site with a snapshot that the auditor saved earlier."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.figures.prefixes import counts_of, prefix_of
from ledgerpress.model.display import counted
from ledgerpress.model.published.history import Amendment, Record
from ledgerpress.model.rule_changes import rule_changes
from ledgerpress.model.rules import Rules
from ledgerpress.model.snapshot import amendment_file
from ledgerpress.scan.scanning import Scan
from ledgerpress.tlog.tree import Checkpoint
from ledgerpress.verify.fetching.documents import parse_object, refuse_newer_format
from ledgerpress.verify.history import PublishedHistory
from ledgerpress.verify.report import Part
from ledgerpress.verify.snapshots import count_changes, hashes_of


def read_saved(path: Path) -> Record:
    remedy = "Give --since a copy of a site's snapshots/ID/snapshot.json."
    try:
        document = parse_object(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from None
    except ValueError:
        document = {}
    refuse_newer_format(document, str(path))
    if "counts" not in document:
        raise InputError(f"{path} is not a snapshot's record. {remedy}")
    return Record.from_json(document, str(path))


def _what_was_rewritten(saved: Record, checkpoint: Checkpoint | None, scan: Scan) -> str | None:
    if checkpoint is None:
        return f"it had {saved.lines:,} lines, and the ledger now has {scan.checkpoint.lines:,}"
    if checkpoint != hashes_of(saved):
        return f"the ledger's first {saved.lines:,} lines are no longer the same"
    changes = count_changes(saved.counts, counts_of(prefix_of(scan, checkpoint)))
    return f"its lines are intact, but the rules now count them differently ({changes})" if changes else None


def changed_rules(saved: Record, today: Rules) -> Iterator[str]:
    if changes := rule_changes(saved, today):
        yield f"The rules have changed since your snapshot {saved.id}: {'; '.join(map(str, changes))}."


def _supersedes(amendment: Amendment, saved: Record) -> bool:
    return any((hashes_of(r), r.counts) == (hashes_of(saved), saved.counts) for r in amendment.supersedes)


def _described(amendment: Amendment) -> str:
    before, after = amendment.before, amendment.snapshot.counts
    return (
        f"{before.passed:,} passed and {before.failed:,} failed became "
        f"{after.passed:,} and {after.failed:,}. Its reason: {amendment.reason}"
    )


def accepted_rewrites(amendments: Sequence[Amendment]) -> Iterator[str]:
    for one in amendments:
        yield f"History was rewritten, and you accepted it. In amendment {one.number}, {_described(one)}"


def check_since(
    saved: Record,
    history: PublishedHistory,
    checkpoints: Mapping[int, Checkpoint],
    scan: Scan,
    part: Part,
    *,
    accept_amendments: bool,
) -> None:
    broken = _what_was_rewritten(saved, checkpoints.get(saved.lines), scan)
    since = [amendment for amendment in history.amendments if amendment.number >= saved.epoch]
    listing = [amendment.number for amendment in since if _supersedes(amendment, saved)]
    if not broken:
        added = counted(scan.checkpoint.lines - saved.lines, "line")
        part.summary = f"the ledger extends your snapshot {saved.id} by {added}, and its counts are unchanged"
    else:
        part.summary = f"history was rewritten under your snapshot {saved.id}: {broken}"
        if not listing:
            part.differs(saved.id, "no amendment lists this snapshot, so the change was not declared")
    if saved.epoch > history.epoch:
        part.differs(
            amendment_file(saved.epoch - 1), "was published when you saved your snapshot, and is gone"
        )
    if history.has_changed_amendment(saved):
        part.differs(amendment_file(saved.epoch - 1), "has been edited since you saved your snapshot")
    if saved.figures_sha256 and not broken:
        published = history.snapshots.get(saved.id)
        if not published or published.record.figures_sha256 != saved.figures_sha256:
            part.differs(saved.id, "was frozen for good, and has since been withdrawn or replaced")
    remedy = " To accept it, add --accept-amendments." if listing or not broken else ""
    for one in () if accept_amendments else since:
        part.differs(amendment_file(one.number), f"a rewrite since then.{remedy} {_described(one)}")
