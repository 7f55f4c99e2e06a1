"""Which of today's lines a page's figures count, for the script that links each count to its rows.

assets/row-links.js reads these. Figures with no scope, such as a superseded snapshot's, get no link.
"""

import json
import re

from ledgerpress.history.documents import History
from ledgerpress.model.figures import OTHER, Json
from ledgerpress.model.findings import FINDING_KINDS
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.history import SnapshotIndex
from ledgerpress.model.site import FIGURES_FILE
from ledgerpress.model.snapshot import INDEX_FILE, Snapshot, diff_file, snapshot_file

_SOURCE = re.compile(r' data-in="([^"]+)"')
_INDEX_ENTRY = re.compile(r' data-figure="/snapshots/([^"/]+)/')
_FINDING = re.compile(r' data-figure="#?/(?:findings|finding_kinds)/([a-z-]+)/')
_TODAYS_WINDOW = re.compile(r' data-figure="[^"]*/(?:by_period|periods|recent|fix_first)/')


class RowScopes:
    def __init__(self, history: History, index: SnapshotIndex) -> None:
        self._history = history
        self._index = index
        self._live = {snapshot.record.id: snapshot for snapshot in history.live}
        self._snapshots = {snapshot_file(name): one for name, one in self._live.items()}
        self._diffs = {diff_file(*pair): diff for pair, diff in history.diffs.items()}
        # The explorer knows only the ids in today's figures, and a snapshot may have listed others.
        is_folded = OTHER in history.today["failures"]["signatures"]
        self._unknown_then = ["first_line", "flaky", *(["signature"] if is_folded else [])]

    def _has_todays_mapping(self, snapshot: Snapshot) -> bool:
        return snapshot.record.mapping == self._history.live[-1].record.mapping

    def _of_figures(self, figures: FiguresDocument) -> Json:
        recent = figures["failures"]["recent"]
        start = (recent.get("from_time") or "").removesuffix("Z") or recent["from_line"]
        return {"unit": figures["trend"]["unit"], "recent": start}

    def _of_snapshot(self, snapshot: Snapshot) -> Json:
        """Returns a snapshot's scope. `stale` names the filters that no longer select what it counted."""
        if not snapshot.is_full:
            return {"last": snapshot.record.lines, "stale": self._unknown_then}
        figures = self._history.figures(snapshot)
        scope = self._of_figures(figures) | {"last": snapshot.record.lines}
        # The explorer knows only which rows are current today.
        stale = [*self._unknown_then, "current"]
        if snapshot.origin == "frozen":
            changed = self._history.reclassified(snapshot)
            if not self._has_todays_mapping(snapshot) or "goals" in changed:
                return scope | {"only": ["verdict", "lines"]}
            if "failures" in changed:
                stale += ["signature", "cause", "blame", "rule", "unexplained"]
            if "findings" in changed:
                stale.append("suspects")
            if figures["rules"].get("study") != self._history.today["rules"]["study"]:
                stale += ["by", "bar"]
        return scope | {"stale": stale}

    def _of_source(self, source: str) -> Json | None:
        if source in self._snapshots:
            return self._of_snapshot(self._snapshots[source])
        if diff := self._diffs.get(source):
            return {"since": diff["from"]["lines"], "last": diff["to"]["lines"], "stale": self._unknown_then}
        return None

    def _of_entry(self, name: str) -> Json | None:
        if name not in self._live:
            return None
        previous = self._index["snapshots"][name]["previous"]
        return {
            "since": self._live[previous].record.lines if previous else 0,
            "last": self._live[name].record.lines,
        }

    def element(self, page: str) -> str:
        """Returns the hidden element that holds the scopes of a page's figures, or "" if it needs none."""
        scopes = {source: self._of_source(source) for source in dict.fromkeys(_SOURCE.findall(page))}
        if INDEX_FILE in scopes:
            scopes |= {name: self._of_entry(name) for name in dict.fromkeys(_INDEX_ENTRY.findall(page))}
        if _TODAYS_WINDOW.search(page):
            scopes[FIGURES_FILE] = self._of_figures(self._history.today)
        if codes := [code for code in dict.fromkeys(_FINDING.findall(page)) if code in FINDING_KINDS]:
            kinds = (FINDING_KINDS[code] for code in codes)
            scopes["findings"] = {
                kind.code: {"subject": kind.subject, "rows": kind.rows, "own": kind.counts_own_rows}
                for kind in kinds
            }
        known = {key: scope for key, scope in scopes.items() if scope is not None}
        # A quotation mark could come only from a frozen file that someone has edited.
        text = json.dumps(known, separators=(",", ":")).replace("'", "&#39;")
        return f"\n<div hidden data-row-scopes='{text}'></div>\n" if known else ""
