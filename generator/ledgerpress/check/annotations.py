"""A failed check as GitHub Actions annotations, on the file and line at fault where those are known."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ledgerpress.errors import EvidenceError, LedgerpressError
from ledgerpress.history.rewrites import first_difference
from ledgerpress.history.timeline import Timeline
from ledgerpress.ledger.segments import Places
from ledgerpress.model.display import visible
from ledgerpress.notes.checking import Remark
from ledgerpress.notes.writeups import ProseError

# A runner undoes exactly these. With no line break left, no text can start a command of its own.
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class PlacedError(EvidenceError):
    def __init__(self, remark: Remark) -> None:
        super().__init__(remark.message)
        self.remark = remark


def placed_rewrite(error: EvidenceError, timeline: Timeline) -> EvidenceError:
    """Adds the first changed line to the error, if git still has the ledger as it was."""
    record = timeline.broken[0].record if timeline.broken else None
    old = record and timeline.ledger_holding(record)
    if not (record and old and (difference := first_difference(old, record.lines, timeline.today))):
        return error
    places = Places(timeline.project.segments)
    segment, line = places.of(difference[0])
    # A line past the end, which was removed, is placed at the last one.
    return PlacedError(Remark(segment, max(1, min(line, places.length(segment))), str(error)))


def _command(message: str, **properties: object) -> str:
    listed = ",".join(
        f"{key}={visible(str(value)).translate(_IN_PROPERTY)}" for key, value in properties.items()
    )
    # The older form of command, "##[", is obeyed anywhere in a line.
    return f"::error {listed}::{visible(message).translate(_IN_MESSAGE)}".replace("##[", "##\\[")


def _on_line(title: str, remark: Remark) -> str:
    with suppress(ValueError):
        file = remark.path.resolve().relative_to(Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve())
        return _command(remark.message, title=title, file=file.as_posix(), line=remark.line)
    return _command(str(remark), title=title)


def annotations(error: LedgerpressError) -> Iterator[str]:
    """Yields the error's annotations. Each is one line, to be printed as it is."""
    if isinstance(error, ProseError):
        yield from (_on_line("A claim does not hold", fault.remark) for fault in error.faults)
    elif isinstance(error, PlacedError):
        yield _on_line("History was rewritten", error.remark)
    else:
        yield _command(str(error), title="ledgerpress check failed")
