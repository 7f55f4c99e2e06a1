"""What every format's reader is given, and what it gives back."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ledgerpress.errors import InputError
from ledgerpress.model.rules import FieldMapping
from ledgerpress.model.verdicts import verdict_word

Record = dict[str, Any]
Records = Iterator[tuple[str, Record]]
"""Each record, after its place in the file as it reads behind the file's name: `:12`, or `, record 3`."""

_LONGEST_NAME = 120


class NoResults(InputError):
    """The file can be read, and is something else. In a folder it is passed over."""


@dataclass
class Reading:
    """One file being read."""

    path: Path
    mapping: FieldMapping
    row_keys: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)
    """Sentences about this file. They are published, so they hold no path of this machine."""
    partial_scores: int = 0
    retried: int = 0
    _notes: dict[str, tuple[int, str]] = field(default_factory=dict)

    def note(self, sentence: str, place: str) -> None:
        """Something true of one record, to be said once for all that it is true of."""
        count, first = self._notes.get(sentence, (0, place))
        self._notes[sentence] = count + 1, first

    @contextmanager
    def unnoted(self) -> Iterator[None]:
        """For a look through the records beside the main pass, which notices the same things itself."""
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
        """Only a full score passes. What is no score from 0 to 1 is left for the verdict words to judge."""
        if isinstance(score, bool) or not isinstance(score, int | float):
            return score
        if score != score:
            return None
        if verdict_word(score) in self.mapping.verdicts or not 0 <= score <= 1 + 1e-6:
            return score
        self.partial_scores += 0 < score < 1 - 1e-6
        return score >= 1 - 1e-6


@dataclass(frozen=True)
class Contents:
    format: str
    records: Callable[[], Records]
    is_named: bool = True
    """A tool's own format, whose reader gives records in our shape."""
    unique_field: str | None = None
    """The tool writes a record into several files, and this field tells that it is the same one."""


def dig(value: Any, *keys: str) -> Any:
    """The value under these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects_in(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def joined(*parts: Any) -> str:
    """The parts that have text, one a line, less any that a later one opens with, as `Error: TEXT` does."""
    texts = [str(part).strip("\r\n").rstrip() for part in parts if part is not None and str(part).strip()]
    return "\n".join(
        text
        for index, text in enumerate(texts, 1)
        if not any(_opens_with(later, text) for later in texts[index:])
    )


def _opens_with(later: str, text: str) -> bool:
    before, found, _ = later.strip().partition(text.strip())
    return bool(found) and bool(re.fullmatch(r"([\w.$]+: )?", before))


def present(**fields: Any) -> Record:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def result(passed: Any, *, goal: Any, task: Any, why: str = "", **more: Any) -> Record:
    return {"goal": goal, "task": task, "passed": passed, "why": why} | present(**more)


def short_name(text: str) -> str:
    """A long text as a name that stays distinct."""
    words = " ".join(text.split())
    if len(words) <= _LONGEST_NAME:
        return words
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{words[: _LONGEST_NAME - 10]}… {digest}"


def name_of_file(path: Path) -> str:
    return path.name.removesuffix(".gz").removesuffix(".json")
