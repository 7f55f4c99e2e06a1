"""Opens a project's history, and works out each snapshot's figures and diffs when first asked for."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.figures.diff import diff_figures
from ledgerpress.figures.document import all_figures
from ledgerpress.figures.findings import findings_of
from ledgerpress.figures.history_index import index_figures
from ledgerpress.figures.taxonomy import failure_figures
from ledgerpress.history.raw_ledger import RawLedger
from ledgerpress.history.removed_text import quotes_removed_text
from ledgerpress.history.rewrites import refuse_if_rewritten
from ledgerpress.history.timeline import Timeline
from ledgerpress.leaks.text import holds_secret
from ledgerpress.model.display import one_line
from ledgerpress.model.published.diff import Diff
from ledgerpress.model.published.failures import Failures
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.history import Record, SnapshotIndex
from ledgerpress.model.rule_changes import RuleChange, rule_changes
from ledgerpress.model.snapshot import Snapshot, brief_figures, stored_bytes
from ledgerpress.model.table import suggestion
from ledgerpress.project.evidence import Evidence, Listener, gather
from ledgerpress.project.opening import Project
from ledgerpress.scan.rows import sizes_of
from ledgerpress.scan.scanning import Scan
from ledgerpress.system.work_folder import scratch_folder

NEWEST_IN_FULL = 10


def with_about(figures: FiguresDocument, today: FiguresDocument) -> FiguresDocument:
    """Gives a prefix's figures the labels that apply to the whole ledger, such as `synthetic`."""
    return {**figures, "about": today["about"]}


def may_hold_removed_secret(record: Record, timeline: Timeline, today: FiguresDocument) -> bool:
    """A rewrite may have been made to remove a secret, which a superseded snapshot's figures still hold."""
    text = timeline.store.figures(record).decode()
    return holds_secret(text, timeline.project.settings.allowed_secrets) or quotes_removed_text(
        json.loads(text), today, timeline.today.path
    )


class History:
    """The snapshots of a ledger whose history is intact, with their figures."""

    def __init__(self, timeline: Timeline, figures: FiguresDocument) -> None:
        self.timeline = timeline
        self.today = figures
        listed = timeline.snapshots()
        self.snapshots = {
            snapshot.record.id: replace(snapshot, is_full=self._is_full(snapshot, len(listed) - index))
            for index, snapshot in enumerate(listed)
        }
        self.live = [snapshot for snapshot in self.snapshots.values() if not snapshot.superseded_by]
        self.diffs: dict[tuple[str, str], Diff] = {}
        """The diffs that have been asked for so far. All of them are published."""
        self._figures: dict[str, FiguresDocument] = {}
        self._reclassified: dict[str, list[str]] = {}

    def _is_full(self, snapshot: Snapshot, age: int) -> bool:
        store = self.timeline.store
        if snapshot.origin != "frozen":
            return not snapshot.superseded_by and age <= NEWEST_IN_FULL
        if not snapshot.superseded_by:
            # Reading the figures checks that they are intact.
            return bool(store.figures(snapshot.record))
        return store.has_figures(snapshot.record) and not may_hold_removed_secret(
            snapshot.record, self.timeline, self.today
        )

    def find(self, name: str) -> Snapshot:
        """Finds a snapshot by its id, by its number of lines, or as `latest`."""
        by_lines = {str(snapshot.record.lines): snapshot for snapshot in self.live}
        found = self.live[-1] if name == "latest" else self.snapshots.get(name) or by_lines.get(name)
        if found is None:
            newest = list(self.snapshots)[::-1]
            raise InputError(one_line(f"There is no snapshot '{name}'. {suggestion(name, newest[:200])}"))
        return found

    def figures(self, snapshot: Snapshot) -> FiguresDocument:
        """Returns the frozen figures, or else those under today's rules. A superseded one has its counts."""
        record = snapshot.record
        if record.id not in self._figures:
            if snapshot.origin == "frozen" and snapshot.is_full:
                figures = json.loads(self.timeline.store.figures(record))
            elif snapshot.superseded_by:
                figures = brief_figures(record)
            elif record.lines == self.today["ledger"]["lines"]:
                figures = self.today
            else:
                figures = with_about(all_figures(self.timeline.today.prefix(record.lines)), self.today)
            self._figures[record.id] = figures
        return self._figures[record.id]

    def published_figures(self, snapshot: Snapshot) -> bytes:
        if not snapshot.is_full:
            return stored_bytes(brief_figures(snapshot.record))
        if snapshot.origin == "frozen":
            return self.timeline.store.figures(snapshot.record)
        figures = self.figures(snapshot)
        return self.published_today if figures is self.today else stored_bytes(figures)

    @cached_property
    def published_today(self) -> bytes:
        """Today's figures.json, which is usually the latest snapshot's too."""
        return stored_bytes(self.today)

    def diff(self, earlier: Snapshot, later: Snapshot) -> Diff:
        for snapshot in (earlier, later):
            if snapshot.superseded_by:
                raise InputError(
                    f"Snapshot {snapshot.record.id} was superseded by amendment {snapshot.superseded_by}, "
                    "so its rows are no longer in the ledger. Choose another."
                )
        first, second = earlier.record, later.record
        if first.lines > second.lines:
            raise InputError(f"{first.id} is later than {second.id}. Name the earlier snapshot first.")
        if (first.id, second.id) not in self.diffs:
            prefixes = map(self.timeline.today.prefix, (first.lines, second.lines))
            self.diffs[first.id, second.id] = diff_figures(*prefixes, from_id=first.id, to_id=second.id)
        return self.diffs[first.id, second.id]

    def reclassified(self, snapshot: Snapshot) -> list[str]:
        """Names the parts of a frozen snapshot's figures that today's rules would give differently."""
        if snapshot.origin != "frozen" or snapshot.superseded_by:
            return []
        if snapshot.record.id not in self._reclassified:
            scan = self.timeline.today.prefix(snapshot.record.lines)
            self._reclassified[snapshot.record.id] = _changed_parts(self.figures(snapshot), scan)
        return self._reclassified[snapshot.record.id]

    def rule_changes(self) -> dict[str | None, list[RuleChange]]:
        """Returns how each snapshot's rules differ from those before it. Under None, how today's do."""
        records = sorted((one.record for one in self.snapshots.values()), key=lambda r: (r.epoch, r.lines))
        changes: dict[str | None, list[RuleChange]] = {
            later.id: rule_changes(earlier, later) for earlier, later in pairwise(records)
        }
        changes[None] = rule_changes(records[-1], self.timeline.today.scan.rules)
        return {name: own for name, own in changes.items() if own}

    def index(self) -> SnapshotIndex:
        suspects = self.today["findings"].get("never-fails", ())
        snapshots, timeline = list(self.snapshots.values()), self.timeline
        return index_figures(snapshots, timeline.amendments, self.diffs, timeline.today.scan.rows, suspects)


def _changed_parts(frozen: FiguresDocument, scan: Scan) -> list[str]:
    rows = scan.rows
    then = _classes(frozen["findings"], frozen["failures"])
    now = _classes(findings_of(scan).listed, failure_figures(rows, scan.rules))
    sizes = sizes_of(rows.counts_by_code("goal"))
    then["goals"] = frozen["totals"]["goals"], [goal["rows"] for goal in frozen["goals"].values()]
    now["goals"] = (
        rows.distinct("goal"),
        [int(sizes[rows.names.goal.get(name, 0)]) for name in frozen["goals"]],
    )
    return [part for part in then if then[part] != now[part]]


def _classes(findings: Mapping[str, Iterable[str]], failures: Failures) -> dict[str, object]:
    return {
        "findings": {code: set(subjects) for code, subjects in findings.items()},
        "failures": {key: (s["rows"], s["cause"], s["blame"]) for key, s in failures["signatures"].items()},
    }


def read_timeline(
    project: Project,
    listener: Listener,
    scratch: Path,
    *,
    strict: bool = False,
    raw_file: Path | None = None,
    base: str | None = None,
    published: Sequence[Snapshot] | None = None,
) -> tuple[Evidence, Timeline]:
    """Reads the ledger and its snapshots. It works on a copy, so an append meanwhile changes nothing."""
    raw_file = raw_file or scratch / "ledger.jsonl"
    evidence = gather(project, listener, strict=strict, raw_file=raw_file)
    return evidence, Timeline(project, RawLedger(raw_file, evidence.scan), scratch, base, published)


def sound_history(evidence: Evidence, timeline: Timeline) -> History:
    refuse_if_rewritten(timeline)
    return History(timeline, evidence.figures)


def diff_between(project: Project, listener: Listener, earlier: str, later: str) -> tuple[Evidence, Diff]:
    with scratch_folder() as scratch:
        evidence, timeline = read_timeline(project, listener, scratch)
        history = sound_history(evidence, timeline)
        return evidence, history.diff(history.find(earlier), history.find(later))
