"""Reading a project's ledger together with its history."""

from pathlib import Path

from ledgerpress.history.documents import History
from ledgerpress.history.raw_ledger import RawLedger
from ledgerpress.history.rewrite import refuse_if_rewritten
from ledgerpress.history.timeline import Timeline
from ledgerpress.model.figures import Json
from ledgerpress.project.evidence import Evidence, Listener, gather
from ledgerpress.project.opening import Project
from ledgerpress.system.work_folder import scratch_folder


def read_timeline(
    project: Project, listener: Listener, scratch: Path, *, strict: bool = False, raw_file: Path | None = None
) -> tuple[Evidence, Timeline]:
    """History is checked against a copy of the ledger, so that an append meanwhile changes nothing."""
    raw_file = raw_file or scratch / "ledger.jsonl"
    evidence = gather(project, listener, strict=strict, raw_file=raw_file)
    return evidence, Timeline(project, RawLedger(raw_file, evidence.scan), scratch)


def sound_history(evidence: Evidence, timeline: Timeline) -> History:
    refuse_if_rewritten(timeline)
    return History(timeline, evidence.figures)


def diff_between(project: Project, listener: Listener, earlier: str, later: str) -> tuple[Evidence, Json]:
    with scratch_folder() as scratch:
        evidence, timeline = read_timeline(project, listener, scratch)
        history = sound_history(evidence, timeline)
        return evidence, history.diff(history.find(earlier), history.find(later))
