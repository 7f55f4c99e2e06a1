"""Keeps a secret in the settings, a note or any other file beside the ledger from being published."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ledgerpress.errors import EvidenceError, InputError
from ledgerpress.leaks.sightings import NOT_PUBLISHED, Sightings
from ledgerpress.leaks.text import Secret, checked_allowances, find_secrets
from ledgerpress.settings.values import Settings
from ledgerpress.system.text import decoded, line_at

FileSecrets = Mapping[Path, tuple[str, list[Secret]]]
"""The text of each file that holds secrets, and those secrets."""


def secrets_in_settings(settings: Settings) -> FileSecrets:
    """Searches the settings that are published. Comments and other tools' tables in the file are not."""
    if settings.source is None:
        return {}
    published = repr((settings.about, settings.rules))
    found = secrets_in_files([settings.source], settings)
    return {
        path: (text, kept)
        for path, (text, secrets) in found.items()
        if (kept := [each for each in secrets if text[each.start : each.end].split()[0] in published])
    }


def secrets_in_files(paths: Iterable[Path], settings: Settings) -> FileSecrets:
    allowed = checked_allowances(settings.allowed_secrets, settings.source)
    found = {}
    for path in paths:
        try:
            text = decoded(path.read_bytes()).text
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
        if secrets := find_secrets(text, allowed):
            found[path] = text, secrets
    return found


def refuse_secrets_in_files(found: FileSecrets, consequence: str = NOT_PUBLISHED) -> None:
    by_place: dict[str, list[Secret]] = {}
    for path, (text, secrets) in found.items():
        for secret in secrets:
            line = line_at(text, secret.start)
            by_place.setdefault(f"{path}:{line}", []).append(secret)
    sightings = Sightings()
    for number, secrets in enumerate(by_place.values()):
        sightings.add(number, secrets)
    if by_place:
        place, remedy = list(by_place).__getitem__, "Then delete it from the file."
        raise EvidenceError(sightings.refusal(place, consequence, remedy, "ledgerpress redact --allow"))
