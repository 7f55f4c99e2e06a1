"""A failed check as GitHub Actions annotations, on the file and line at fault where those are known."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path

from ledgerpress.errors import EvidenceError, LedgerpressError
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
    """The error with the first line that changed, if git still has the ledger as it was."""
    if timeline.broken and (old := timeline.ledger_holding(record := timeline.broken[0].record)):
        pairs = zip_longest(islice(old.lines(), record.lines), islice(timeline.today.lines(), record.lines))
        for line, (was, now) in enumerate(pairs, 1):
            if was != now:
                places = Places(timeline.project.segments)
                segment, own_line = places.of(line)
                # A line past the end, which was removed, is placed at the last one.
                return PlacedError(Remark(segment, max(1, min(own_line, places.length(segment))), str(error)))
    return error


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
    """Each is one line, to be printed as it is."""
    if isinstance(error, ProseError):
        yield from (_on_line("A claim does not hold", fault.remark) for fault in error.faults)
    elif isinstance(error, PlacedError):
        yield _on_line("History was rewritten", error.remark)
    else:
        yield _command(str(error), title="ledgerpress check failed")
