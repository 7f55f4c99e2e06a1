"""A snapshot's record, an amendment and the index of snapshots, as they are published."""

from typing import Annotated, Literal, NotRequired, TypedDict

from ledgerpress.model.published.rules import PublishedMapping
from ledgerpress.model.published.tallies import Format, TallyBesideSuspects, TallyFigures
from ledgerpress.model.units import Count, Hash, Pattern, Time, Unit

Difference = Annotated[int, Unit.NUMBER]


class PublishedCounts(TypedDict):
    rows: Count
    passed: Count
    failed: Count
    untested: Count
    blank: Count
    unreadable: Count
    other: Count


class AdoptedTotals(TypedDict):
    sha256: Hash
    generated: str | None
    totals: dict[str, Count]


class PublishedRecord(TypedDict):
    """Names a prefix of a ledger. Its identity is (epoch, lines, root)."""

    format: Format
    id: Annotated[str, Pattern("([0-9]{4}-[0-9]{2}-[0-9]{2}|undated)-[0-9]+(-e[0-9]+)?")]
    epoch: Count
    lines: Count
    bytes: Count
    sha256: Annotated[Hash, "Of the first lines of the published raw file."]
    root: Annotated[Hash, "Their RFC 6962 Merkle root."]
    last: Time | None
    counts: PublishedCounts
    mapping: PublishedMapping
    commit: str | None
    recorded_later: bool
    adopted: AdoptedTotals | None
    figures_sha256: Hash | None
    amendment_sha256: NotRequired[Annotated[Hash, "Of the amendment that began its epoch."]]


class PublishedAmendment(TypedDict):
    format: Format
    number: Count
    reason: str
    previous: Hash | None
    lines: Count
    root: Hash
    kept_lines: Count
    before: PublishedCounts
    change: dict[str, Difference]
    removed: PublishedCounts | None
    replaced_by: PublishedCounts | None
    snapshot: PublishedRecord
    supersedes: list[PublishedRecord]


class IndexEntry(PublishedRecord):
    origin: str
    superseded_by: Count | None
    page: Literal["full", "brief"]
    previous: str | None
    totals: TallyFigures
    without_suspects: TallyFigures | None
    added: TallyBesideSuspects | None


class SnapshotIndex(TypedDict):
    format: Format
    latest: str
    epoch: Count
    count: Count
    snapshots: dict[str, IndexEntry]
    amendments: list[Count]
    diffs: list[list[str]]
