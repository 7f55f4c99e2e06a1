from dataclasses import dataclass, field
from pathlib import Path

from ledgerpress.model.rules import Rules

DEFAULT_LEDGER = "content/ledger.jsonl"


@dataclass(frozen=True)
class FindingNote:
    """The maintainer's public remark on a finding. It changes no figure."""

    finding: str
    subject: str
    text: str


@dataclass(frozen=True)
class About:
    """What the settings say about the project's own ledger."""

    title: str = "Evidence report"
    description: str | None = None
    site_url: str | None = None
    raw_file_url: str | None = None
    synthetic: bool = False
    finding_notes: tuple[FindingNote, ...] = ()
    known_gaps: tuple[str, ...] = ()


@dataclass(frozen=True)
class Gates:
    """The results on which `check` fails. By default there are none: a bad result is published."""

    findings: tuple[str, ...] = ()
    except_noted: bool = False
    max_fall_points: float | None = None
    min_new_rows: int = 1


@dataclass(frozen=True)
class Settings:
    source: Path | None = None
    ledger: tuple[str, ...] = (DEFAULT_LEDGER,)
    history: str = "files"
    allowed_secrets: tuple[str, ...] = ()
    about: About = field(default_factory=About)
    rules: Rules = field(default_factory=Rules)
    gates: Gates = field(default_factory=Gates)
    templates: str | None = None
    """A folder of the project's, searched for each page's template before ours."""
