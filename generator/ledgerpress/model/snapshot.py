"""Snapshot records and amendments, in the formats that docs/snapshots.md gives."""

import re
from dataclasses import asdict, dataclass, fields
from hashlib import sha256
from typing import Any, Literal

from ledgerpress.errors import InputError
from ledgerpress.model.figures import FORMAT, Json, figures_json, tally_figures
from ledgerpress.model.rules import FIELD_NAMES, VERDICT_WORDS, FieldMapping
from ledgerpress.model.tally import Tally

SNAPSHOT_ID = re.compile(r"(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|undated)-([0-9]+)(?:-e([0-9]+))?")
_HASH = re.compile(r"[0-9a-f]{64}")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def snapshot_id(last: str | None, lines: int, epoch: int) -> str:
    return f"{last[:10] if last else 'undated'}-{lines}" + (f"-e{epoch}" if epoch > 1 else "")


def stored_bytes(document: Json) -> bytes:
    return figures_json(document).encode()


def stored_hash(data: bytes) -> str:
    """Of a stored JSON file. A checkout that adds CRs has not changed it."""
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest()


class _Fields:
    """A JSON object from a file that anyone may have edited."""

    def __init__(self, document: Any, place: str) -> None:
        self._place = place
        self._document = document if isinstance(document, dict) else {}

    def fault(self, key: str) -> InputError:
        return InputError(
            f"{self._place}: '{key}' is missing or malformed. Restore the file as it was written."
        )

    def get(
        self, key: str, kind: type, *, optional: bool = False, shape: re.Pattern[str] | None = None
    ) -> Any:
        value = self._document.get(key)
        if value is None and optional:
            return None
        if (
            type(value) is not kind
            or (isinstance(value, int) and value < 0)
            or (shape and not shape.fullmatch(str(value)))
        ):
            raise self.fault(key)
        return value

    def check_format(self) -> None:
        if (found := self.get("format", int)) > FORMAT:
            raise InputError(
                f"{self._place} has format {found}, which needs a newer Ledgerpress. Upgrade it."
            )


@dataclass(frozen=True)
class Counts:
    """The account of some lines. A change to a prefix's counts is a change to history."""

    passed: int = 0
    failed: int = 0
    untested: int = 0
    blank: int = 0
    unreadable: int = 0
    other: int = 0

    @property
    def tally(self) -> Tally:
        return Tally(self.passed, self.failed, self.untested)

    def __sub__(self, other: "Counts") -> "Counts":
        return Counts(*(getattr(self, f.name) - getattr(other, f.name) for f in fields(self)))

    def to_json(self) -> Json:
        return {"rows": self.tally.rows} | asdict(self)

    @classmethod
    def from_json(cls, document: Any, place: str) -> "Counts":
        read = _Fields(document, place)
        counts = cls(*(read.get(f.name, int) for f in fields(cls)))
        if read.get("rows", int) != counts.tally.rows:
            raise read.fault("rows")
        return counts


@dataclass(frozen=True)
class Record:
    """Names a prefix of the ledger. Its identity is (epoch, lines, root)."""

    id: str
    epoch: int
    lines: int
    bytes: int
    sha256: str
    root: str
    last: str | None
    counts: Counts
    mapping: FieldMapping
    commit: str | None = None
    recorded_later: bool = False
    adopted: Json | None = None
    """What the totals-only file that it was checked against said."""
    figures_sha256: str | None = None
    """Of the frozen figures, if it has them."""
    amendment_sha256: str | None = None
    """Of the amendment that began its epoch. The copy within that amendment cannot have it."""

    def to_json(self) -> Json:
        document = {"format": FORMAT} | asdict(self) | {"counts": self.counts.to_json()}
        if self.amendment_sha256 is None:
            del document["amendment_sha256"]
        return document

    def brief_figures(self) -> Json:
        """The part of figures.json that the record alone can give."""
        counts = self.counts
        ledger = {"lines": self.lines, "bytes": self.bytes, "sha256": self.sha256, "root": self.root}
        return {
            "format": FORMAT,
            "brief": True,
            "ledger": ledger
            | {"blank": counts.blank, "unreadable": counts.unreadable, "other": counts.other},
            "totals": tally_figures(counts.tally) | {"last": self.last},
        }

    @classmethod
    def from_json(cls, document: Any, place: str) -> "Record":
        read = _Fields(document, place)
        read.check_format()
        record = cls(
            id=read.get("id", str, shape=SNAPSHOT_ID),
            epoch=read.get("epoch", int),
            lines=read.get("lines", int),
            bytes=read.get("bytes", int),
            sha256=read.get("sha256", str, shape=_HASH),
            root=read.get("root", str, shape=_HASH),
            last=read.get("last", str, optional=True),
            counts=Counts.from_json(read.get("counts", dict), place),
            mapping=_mapping(_Fields(read.get("mapping", dict), place)),
            commit=read.get("commit", str, optional=True, shape=_COMMIT),
            recorded_later=read.get("recorded_later", bool),
            adopted=read.get("adopted", dict, optional=True),
            figures_sha256=read.get("figures_sha256", str, optional=True, shape=_HASH),
            amendment_sha256=read.get("amendment_sha256", str, optional=True, shape=_HASH),
        )
        if record.id != snapshot_id(record.last, record.lines, record.epoch):
            raise read.fault("id")
        return record


def _mapping(read: _Fields) -> FieldMapping:
    paths, words = read.get("fields", dict), read.get("verdicts", dict)
    if not all(name in FIELD_NAMES and isinstance(path, str) for name, path in paths.items()):
        raise read.fault("fields")
    if not all(meaning in VERDICT_WORDS for meaning in words.values()):
        raise read.fault("verdicts")
    return FieldMapping(paths, words)


@dataclass(frozen=True)
class Amendment:
    """Declares one rewrite of history. Amendment N ends epoch N."""

    number: int
    reason: str
    previous: str | None
    """`stored_hash` of the amendment before it."""
    snapshot: Record
    """The ledger just after the rewrite: the first snapshot of the new epoch."""
    kept_lines: int
    """Snapshots of up to this many lines were untouched, and keep their epoch."""
    removed: Counts | None
    """The lines of the superseded snapshots that are gone or changed, if git still had them."""
    replaced_by: Counts | None
    """The new lines that stand where those did, as opposed to lines appended."""
    supersedes: tuple[Record, ...]

    @property
    def before(self) -> Record:
        return max(self.supersedes, key=lambda record: record.lines)

    def to_json(self) -> Json:
        return {
            "format": FORMAT,
            "number": self.number,
            "reason": self.reason,
            "previous": self.previous,
            "lines": self.snapshot.lines,
            "root": self.snapshot.root,
            "kept_lines": self.kept_lines,
            "before": self.before.counts.to_json(),
            "change": (self.snapshot.counts - self.before.counts).to_json(),
            "removed": self.removed and self.removed.to_json(),
            "replaced_by": self.replaced_by and self.replaced_by.to_json(),
            "snapshot": self.snapshot.to_json(),
            "supersedes": [record.to_json() for record in self.supersedes],
        }

    @classmethod
    def from_json(cls, document: Any, place: str) -> "Amendment":
        read = _Fields(document, place)
        read.check_format()
        removed, replaced_by = (read.get(key, dict, optional=True) for key in ("removed", "replaced_by"))
        amendment = cls(
            number=read.get("number", int),
            reason=read.get("reason", str),
            previous=read.get("previous", str, optional=True, shape=_HASH),
            snapshot=Record.from_json(read.get("snapshot", dict), place),
            kept_lines=read.get("kept_lines", int),
            removed=removed and Counts.from_json(removed, place),
            replaced_by=replaced_by and Counts.from_json(replaced_by, place),
            supersedes=tuple(Record.from_json(item, place) for item in read.get("supersedes", list)),
        )
        if not amendment.supersedes:
            raise read.fault("supersedes")
        if amendment.snapshot.epoch != amendment.number + 1:
            raise read.fault("number")
        if amendment.removed and amendment.replaced_by:
            appended = (
                amendment.snapshot.counts
                - amendment.replaced_by
                - (amendment.before.counts - amendment.removed)
            )
            if min(asdict(appended).values()) < 0:
                raise read.fault("removed")
        derived = amendment.to_json()
        for key in ("lines", "root", "before", "change"):
            if document.get(key) != derived[key]:
                raise read.fault(key)
        return amendment


Origin = Literal["frozen", "amendment", "git", "current"]


@dataclass(frozen=True)
class Snapshot:
    """A record's place in a site's history."""

    record: Record
    origin: Origin
    superseded_by: int | None = None
    is_full: bool = False
    """It is published with all its figures, not just its counts."""


def snapshot_file(snapshot_id: str, name: str = "figures.json") -> str:
    return f"snapshots/{snapshot_id}/{name}"


def diff_file(from_id: str, to_id: str) -> str:
    return snapshot_file(to_id, f"since/{from_id}.json")


def amendment_file(number: int) -> str:
    return f"amendments/{number}.json"


INDEX_FILE = "snapshots/index.json"
