"""What a format declares, and what its reader is given."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any

from ledgerpress.convert.document import Document
from ledgerpress.convert.records import Records
from ledgerpress.errors import InputError
from ledgerpress.model.rules import FieldMapping
from ledgerpress.model.verdicts import verdict_word


class Kind(Enum):
    """The syntax of a file, as a message calls it."""

    JSON_LINES = "JSON Lines"
    JSON = "one JSON document"
    XML = "XML"
    TABLE = "a table"
    ZIP = "a zip file"


class NoResults(InputError):
    """The file is readable but holds no results. If it was found in a folder, it is passed over."""


@dataclass
class Reading:
    """One file being read, and what its reader has noticed so far."""

    path: Path
    kind: Kind
    mapping: FieldMapping
    row_keys: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)
    """Sentences about this file. They are published, so they hold no path of this machine."""
    partial_scores: int = 0
    retried: int = 0
    _notes: dict[str, tuple[int, str]] = field(default_factory=dict)

    @cached_property
    def document(self) -> Document:
        """The file as one JSON document."""
        return Document(self.path)

    def note(self, sentence: str, place: str) -> None:
        """Adds a warning about a record. It is given once, with the number of records that it applies to."""
        count, first = self._notes.get(sentence, (0, place))
        self._notes[sentence] = count + 1, first

    @contextmanager
    def unnoted(self) -> Iterator[None]:
        """Discards the warnings of an extra pass over the records, since the main pass repeats them."""
        before = list(self.warnings), self.partial_scores, self.retried, dict(self._notes)
        try:
            yield
        finally:
            self.warnings, self.partial_scores, self.retried, self._notes = before

    def all_warnings(self) -> list[str]:
        found = list(self.warnings)
        for sentence, (count, place) in self._notes.items():
            where = f"line {place[1:]}" if place.startswith(":") else place.removeprefix(", ")
            others = f" and {count - 1:,} more" if count > 1 else ""
            found.append(f"{sentence} ({where}{others})." if where else f"{sentence}.")
        if self.partial_scores:
            found.append(f"a partial score is a failure (scores like this: {self.partial_scores:,}).")
        if self.retried:
            found.append(
                "a retried test is one row with its final verdict, which notes its other attempts "
                f"(tests like this: {self.retried:,})."
            )
        return found

    def compare_header(self, what: str, claimed: Any, counted: int) -> None:
        if isinstance(claimed, int) and claimed != counted:
            self.warnings.append(
                f"its header gives {claimed:,} for {what}, and its records give {counted:,}. "
                "The records are counted."
            )

    def verdict_of_score(self, score: Any) -> Any:
        """Passes only a full score. Anything but a score from 0 to 1 is returned as it is, as a word."""
        if isinstance(score, bool) or not isinstance(score, int | float):
            return score
        if score != score:
            return None
        if verdict_word(score) in self.mapping.verdicts or not 0 <= score <= 1 + 1e-6:
            return score
        self.partial_scores += 0 < score < 1 - 1e-6
        return score >= 1 - 1e-6


@dataclass(frozen=True)
class Format:
    """One tool's way of writing results. `formats.FORMATS` lists them all."""

    name: str
    recognises: Callable[[Reading], object]
    """Returns something true for a file of this format. It is asked only about files of its `kinds`."""
    read: Callable[[Reading], Records]
    """Yields records under our own field names. Records with the same `trial_id` are counted once."""
    kinds: tuple[Kind, ...] = (Kind.JSON,)
    has_several_scores: bool = False
    """Whether `--field passed=...` chooses among the format's scores."""


@dataclass(frozen=True)
class Contents:
    """An opened file, whose records can be read more than once."""

    format: str
    records: Callable[[], Records]
    tool: Format | None = None
    """None for someone's own file, whose field names have yet to be worked out."""
