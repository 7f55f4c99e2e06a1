"""Keeping a ledger that holds a secret from being published."""

from collections.abc import Iterable, Iterator

from ledgerpress.errors import EvidenceError, InputError
from ledgerpress.leaks.lines import secrets_in_line, suspects
from ledgerpress.leaks.sightings import Sightings
from ledgerpress.leaks.text import checked_allowances
from ledgerpress.ledger.segments import Places
from ledgerpress.model.entries import Line
from ledgerpress.project.opening import Project

_BLOCK_LINES = 128


def refusing_secrets(lines: Iterable[Line], project: Project) -> Iterator[Line]:
    """Passes every line on, and raises EvidenceError after the last if any held a secret."""
    allowed = allowed_secrets(project)
    sightings, seen = Sightings(), 0
    block: list[bytes] = []

    def search() -> None:
        nonlocal seen
        for index in suspects(block):
            sightings.add(seen + index + 1, secrets_in_line(block[index], allowed))
        seen += len(block)
        block.clear()

    try:
        for line in lines:
            block.append(line.raw)
            if len(block) == _BLOCK_LINES:
                search()
            yield line
    except InputError:
        # That error quotes keys and verdict words, which may be the secret.
        search()
        if not sightings.lines:
            raise
    search()
    refuse_if_seen(sightings, project)


def allowed_secrets(project: Project) -> frozenset[str]:
    return frozenset(checked_allowances(project.settings.allowed_secrets, project.settings.source))


def refuse_if_seen(sightings: Sightings, project: Project) -> None:
    if sightings.lines:
        remedy = "Then remove it with 'ledgerpress redact" + ("'." if project.is_own_ledger else " FILE'.")
        places = Places(project.segments)
        raise EvidenceError(sightings.refusal(places.name, ", so nothing is published", remedy))
