"""Which ledger to read, and under which settings."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ledgerpress.config.load import load_settings, with_mapping
from ledgerpress.config.settings import About, Settings
from ledgerpress.errors import InputError
from ledgerpress.ledger.segments import find_segments
from ledgerpress.model.figures import Json


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings
    segments: Sequence[Path]
    notices: Sequence[str] = ()
    provenance: Json = field(default_factory=dict)
    """What the ledger was converted from and which fields were inferred. Published as /about/input."""
    is_own_ledger: bool = False
    """No LEDGER was named, so the project's snapshots and notes apply."""


@dataclass(frozen=True)
class Source:
    """What the caller asked for. It is opened afresh for each build, so that a preview follows changes."""

    folder: Path
    ledger: Sequence[str | Path]
    fields: Mapping[str, str]
    verdicts: Mapping[str, str]

    def open(self) -> Project:
        settings = load_settings(self.folder)
        settings = replace(settings, rules=with_mapping(settings.rules, self.fields, self.verdicts))
        if not self.ledger:
            return Project(
                self.folder, settings, find_segments(settings.ledger, self.folder), is_own_ledger=True
            )
        segments = find_segments(self.ledger)
        if settings.about == About() or not self._describes_another_ledger(settings, segments):
            return Project(self.folder, settings, segments)
        notice = (
            f"{settings.source} describes another ledger, so its rules apply here "
            "but its title, labels and notes do not."
        )
        return Project(self.folder, replace(settings, about=About()), segments, [notice])

    def _describes_another_ledger(self, settings: Settings, segments: Sequence[Path]) -> bool:
        with suppress(InputError):
            own = find_segments(settings.ledger, self.folder)
            return [path.resolve() for path in own] != [path.resolve() for path in segments]
        return False
