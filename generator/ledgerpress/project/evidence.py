"""Reading a project's ledger into its figures."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO

from ledgerpress.figures.document import all_figures
from ledgerpress.ledger.reader import LedgerReader
from ledgerpress.model.display import one_line
from ledgerpress.model.entries import Line
from ledgerpress.model.figures import Json
from ledgerpress.model.table import suggestion
from ledgerpress.project.leak_guard import allowed_secrets, refuse_if_seen, refusing_secrets
from ledgerpress.project.opening import Project
from ledgerpress.scan.scanning import Scan, scan_lines
from ledgerpress.settings.values import About
from ledgerpress.system.work_folder import scratch_folder
from ledgerpress.system.workers import chosen_workers, usable_cores

_LARGE_BYTES = 12_000_000


class Listener:
    """Hears of progress and warnings. This one ignores them."""

    def reading(self, total_bytes: int) -> AbstractContextManager[Callable[[int], None]]:
        return nullcontext(lambda size: None)

    def stage(self, description: str) -> None:
        pass

    def inform(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass


@dataclass(frozen=True)
class Evidence:
    scan: Scan
    figures: Json
    has_unfinished_line: bool


def _scan(project: Project, reader: LedgerReader, raw_file: Path | None) -> Scan:
    if raw_file is None:
        return scan_lines(reader, project.settings.rules)
    with raw_file.open("wb") as copy:
        return scan_lines(_copied(refusing_secrets(reader, project), copy), project.settings.rules)


def _scan_large(project: Project, reader: LedgerReader, raw_file: Path | None, workers: int) -> Scan:
    from ledgerpress.scan.in_workers import scan_in_workers
    from ledgerpress.scan.worker import Job

    with scratch_folder() as scratch:
        allowed = allowed_secrets(project) if raw_file else None
        job = Job(raw_file or scratch / "ledger.jsonl", project.settings.rules, allowed)
        scan, sightings = scan_in_workers(reader, job, workers)
    refuse_if_seen(sightings, project)
    reader.problems.refuse_if_mostly_unreadable()
    return scan


def gather(project: Project, listener: Listener, *, strict: bool, raw_file: Path | None = None) -> Evidence:
    """`raw_file` receives exactly the bytes that are hashed, whatever is appended meanwhile.

    It is for publishing, so with it a secret in the ledger is an error.
    """
    for notice in project.notices:
        (listener.inform if notice in project.account else listener.warn)(notice)
    size = sum(path.stat().st_size for path in project.segments)
    with listener.reading(size) as on_read:
        reader = LedgerReader(project.segments, project.settings.rules.mapping, on_read)
        if (workers := chosen_workers()) is None:
            workers = usable_cores() if size >= _LARGE_BYTES else 0
        scan = (
            _scan_large(project, reader, raw_file, workers) if workers else _scan(project, reader, raw_file)
        )
    if strict:
        reader.problems.refuse_if_any_unreadable()
    figures = all_figures(scan)
    figures["about"] = _about(project.settings.about) | {"input": project.provenance}
    unattached = _unattached_notes(project, figures)
    for warning in [*reader.problems.warnings(), *_folded_names(figures), *unattached]:
        listener.warn(warning)
    return Evidence(scan, figures, reader.problems.has_unfinished_line)


def _copied(lines: Iterable[Line], copy: BinaryIO) -> Iterator[Line]:
    for line in lines:
        copy.write(line.raw + b"\n")
        yield line


def _about(about: About) -> Json:
    """The maintainer's own words, kept apart from what follows from the ledger."""
    notes: dict[str, dict[str, list[str]]] = {}
    for note in about.finding_notes:
        notes.setdefault(note.finding, {}).setdefault(note.subject, []).append(note.text)
    return asdict(about) | {"finding_notes": notes}


def _folded_names(figures: Json) -> Iterator[str]:
    for kind in ("goal", "agent", "run"):
        if rest := figures.get(f"other_{kind}s"):
            listed = len(figures[f"{kind}s"])
            yield (
                f"The ledger has {listed + rest['count']:,} {kind}s. The figures name {listed:,}, and count "
                f"the rest as one. If that field holds each row's own id, name another: --field {kind}=PATH."
            )


def _unattached_notes(project: Project, figures: Json) -> Iterator[str]:
    for note in project.settings.about.finding_notes:
        subjects = figures["findings"].get(note.finding, {})
        if note.subject in subjects:
            continue
        if subjects and (total := figures["finding_kinds"][note.finding]["findings"]) > len(subjects):
            yield one_line(
                f"{project.settings.source}: {len(subjects):,} of {total:,} {note.finding} findings are "
                f"listed, and none of those is for '{note.subject}', so its note is on no page."
            )
        else:
            remedy = (
                suggestion(note.subject, list(subjects)[:20]) if subjects else "Remove it if it has closed."
            )
            yield one_line(
                f"{project.settings.source}: there is no {note.finding} finding for '{note.subject}', "
                f"so its note is on no page. {remedy}"
            )
