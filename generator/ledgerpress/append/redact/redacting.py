"""The `redact` command's work."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ledgerpress.append.redact.coverage import needs_amendment
from ledgerpress.append.redact.redaction import Redaction
from ledgerpress.errors import EvidenceError
from ledgerpress.leaks.sightings import REVOKE, counted_lines
from ledgerpress.leaks.text import checked_allowances
from ledgerpress.ledger.segments import find_segments
from ledgerpress.settings.load import load_settings


def redact_ledger(names: Sequence[str], *, check: bool, home_paths: bool) -> list[str]:
    """Returns what was done, a line at a time. With no `names`, the ledger is the project's own."""
    settings = load_settings(Path())
    found = Redaction(checked_allowances(settings.allowed_secrets, settings.source), home_paths=home_paths)
    segments = find_segments(names or settings.ledger)
    if check:
        found.inspect(segments)
        remedy = ["ledgerpress redact", *["--home-paths"] * home_paths, *["FILE"] * bool(names)]
        _refuse_if_any(found, " ".join(remedy))
    else:
        found.apply(segments)
    told = list(_told(found))
    if needs_amendment(found.segments, settings, Path()):
        told += [
            "A snapshot covers a changed line, so 'build' and 'check' will fail until you declare it:",
            '  ledgerpress snapshot --amend "REASON"',
        ]
    return told


def _refuse_if_any(found: Redaction, remedy: str) -> None:
    if found.secrets.lines:
        raise EvidenceError(found.secrets.refusal(found.place, "", f"Then remove it with '{remedy}'."))
    if found.lines_with_user_names:
        first = next(f"{each.path}:{each.changed[0]}" for each in found.segments if each.changed)
        lines = counted_lines(found.lines_with_user_names)
        raise EvidenceError(f"A home path names its user in {lines}, from {first}. Run '{remedy}'.")


def _told(found: Redaction) -> Iterator[str]:
    if found.secrets.lines:
        yield f"Removed secrets from {counted_lines(found.secrets.lines)}:"
        yield from found.secrets.listing(found.place)
        yield REVOKE
    else:
        yield f"No known pattern of a secret found in {counted_lines(found.lines)}."
    if found.lines_with_user_names:
        yield f"Replaced user names in {counted_lines(found.lines_with_user_names)}."
