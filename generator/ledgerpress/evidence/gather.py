"""Reading a project's ledger into its figures."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from typing import BinaryIO

from ledgerpress.analysis.figures import all_figures
from ledgerpress.analysis.scan import Scan, scan_lines
from ledgerpress.config.settings import About
from ledgerpress.evidence.leak_guard import refusing_secrets
from ledgerpress.evidence.project import Project
from ledgerpress.ledger.reader import LedgerReader
from ledgerpress.model.display import one_line
from ledgerpress.model.entries import Line
from ledgerpress.model.figures import Json
from ledgerpress.model.table import suggestion


class Listener:
    """Hears of progress and warnings. This one ignores both."""

    def reading(self, total_bytes: int) -> AbstractContextManager[Callable[[int], None]]:
        return nullcontext(lambda size: None)

    def stage(self, description: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass


@dataclass(frozen=True)
class Evidence:
    scan: Scan
    figures: Json
    has_unfinished_line: bool


def gather(
    project: Project, listener: Listener, *, strict: bool, raw_copy: BinaryIO | None = None
) -> Evidence:
    """`raw_copy` receives exactly the bytes that are hashed, whatever is appended meanwhile."""
    for notice in project.notices:
        listener.warn(notice)
    rules = project.settings.rules
    with listener.reading(sum(path.stat().st_size for path in project.segments)) as on_read:
        reader = LedgerReader(project.segments, rules.mapping, on_read)
        lines = _copied(refusing_secrets(reader, project), raw_copy) if raw_copy else reader
        scan = scan_lines(lines, rules)
    if strict:
        reader.problems.refuse_if_any_unreadable()
    figures = all_figures(scan)
    figures["about"] = _about(project.settings.about) | {"input": project.provenance}
    for warning in [*reader.problems.warnings(), *_unattached_notes(project, figures["findings"])]:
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


def _unattached_notes(project: Project, findings: Json) -> Iterator[str]:
    for note in project.settings.about.finding_notes:
        subjects = findings.get(note.finding, {})
        if note.subject not in subjects:
            remedy = (
                suggestion(note.subject, list(subjects)[:20]) if subjects else "Remove it if it has closed."
            )
            yield one_line(
                f"{project.settings.source}: there is no {note.finding} finding for '{note.subject}', "
                f"so its note is on no page. {remedy}"
            )
