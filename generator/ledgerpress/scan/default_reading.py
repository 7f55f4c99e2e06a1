"""Reads a ledger a second time, without the settings that could flatter it.

Those are a built-in verdict word that counts for more than it would, a field read from elsewhere on a line
that has it, a mapping of controls or intents, and aliases. Whatever only translates a tool's own words and
names is kept. Where the settings have nothing of the kind, the ledger is not read again.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ledgerpress.ledger.decode import decode_lines
from ledgerpress.ledger.fields import UNKNOWN, RowMapper
from ledgerpress.ledger.reader import line_of
from ledgerpress.ledger.usual_names import counts_faults
from ledgerpress.model.entries import Line, Unreadable
from ledgerpress.model.field_paths import as_name, is_empty
from ledgerpress.model.rules import FieldMapping, Rules
from ledgerpress.model.verdicts import BUILT_IN_WORDS, Words, verdict_table, verdict_word
from ledgerpress.scan.scanning import DefaultReading, Scan, Setting, scan_lines

_LENIENCY = {False: 0, None: 1, True: 2}
_YES_OR_NO = frozenset(("true", "false", "1", "0", "yes", "no", "y", "n"))
_OUT_OF_THE_RATE = ("control", "intent")
# JSON may spell a letter of a key as an escape.
_ESCAPED_LETTERS = (b"\\u006", b"\\u007")
_BLOCK_BYTES = 1 << 18


def _raised_words(mapping: FieldMapping, built_in: Words) -> set[str]:
    """Returns the built-in words that the mapping moves from failed towards passed."""
    usual, own = verdict_table({}, built_in), verdict_table(mapping.verdicts, built_in)
    return {word for word, verdict in usual.items() if _LENIENCY[own[word]] > _LENIENCY[verdict]}


class _SecondReader:
    def __init__(self, rules: Rules, built_in: Words) -> None:
        mapping = rules.mapping
        self._aliases, self._own = rules.aliases, RowMapper(mapping, built_in)
        self._moved = [
            name
            for name, path in sorted(mapping.fields.items())
            if path != name and (name in _OUT_OF_THE_RATE or path.split("|")[0].strip() != name)
        ]
        self._raised = _raised_words(mapping, built_in)
        fields = dict(mapping.fields) | {
            name: name if name in _OUT_OF_THE_RATE else f"{name}|{mapping.fields[name]}"
            for name in self._moved
            if name != "passed"
        }

        def mapper(verdict_path: str, dropped: set[str]) -> RowMapper:
            words = {word: to for word, to in mapping.verdicts.items() if verdict_word(word) not in dropped}
            return RowMapper(FieldMapping(fields | {"passed": verdict_path}, words), built_in)

        self._by_standard_verdict = mapper("passed", self._raised)
        # In a field such as `exit_code` or `failed`, 0 and false really do mean a pass.
        if all(map(counts_faults, self._own.paths["passed"].split("|"))):
            self._raised = self._raised - _YES_OR_NO
        self._by_own_verdict = mapper(self._own.paths["passed"], self._raised)
        self.lines: defaultdict[Setting, array[int]] = defaultdict(lambda: array("I"))

    def could_differ(self, raw_file: Path) -> bool:
        """Tells, without parsing it, whether any line of the file could be read otherwise."""
        if self._raised or self._aliases or any(name in _OUT_OF_THE_RATE for name in self._moved):
            return True
        if not self._moved:
            return False
        keys = [*(f'"{name}"'.encode() for name in self._moved), *_ESCAPED_LETTERS]
        with raw_file.open("rb") as file:
            blocks = iter(lambda: file.read(_BLOCK_BYTES) + file.readline(), b"")
            return any(key in block for block in blocks for key in keys)

    def read(self, lines: Iterable[bytes]) -> Iterator[Line]:
        for number, (raw, value) in enumerate(decode_lines(lines), 1):
            if not isinstance(value, dict):
                yield line_of(number, raw, value, self._own)
                continue
            mapper = self._mapper_for(value)
            entry = mapper.entry(number, value)
            if isinstance(entry, Unreadable):
                entry = self._own.entry(number, value)
            else:
                for setting in self._at_work(value, mapper):
                    self.lines[setting].append(number)
            yield Line(raw, entry)

    def _mapper_for(self, record: dict[str, Any]) -> RowMapper:
        written, standard = record.get("passed"), self._by_standard_verdict
        has_verdict = not is_empty(written) and standard.verdict(written) is not UNKNOWN
        return standard if has_verdict and "passed" in self._moved else self._by_own_verdict

    def _at_work(self, record: dict[str, Any], usual: RowMapper) -> Iterator[Setting]:
        """Yields the settings under which this line is read otherwise."""
        own = self._own.getters
        for name in self._moved:
            ours, theirs = own[name](record), usual.getters[name](record)
            if name == "passed":
                ours, theirs = self._own.verdict(ours), usual.verdict(theirs)
                if usual is self._by_standard_verdict and ours is not theirs:
                    yield Setting("fields", name)
            elif ours != theirs and not all(is_empty(value) or value is False for value in (ours, theirs)):
                yield Setting("fields", name)
        if self._raised and (word := verdict_word(own["passed"](record))) in self._raised:
            yield Setting("verdicts", word)
        for name, aliases in self._aliases.items():
            if as_name(own[name](record)) in aliases:
                yield Setting("aliases", name)


def may_flatter(rules: Rules) -> bool:
    """Tells whether `with_default_reading` could need the raw file, under these rules."""
    return bool(rules.aliases or rules.mapping.fields or rules.mapping.verdicts)


def with_default_reading(
    scan: Scan,
    raw_file: Path,
    lines: Callable[[], Iterable[bytes]] | None = None,
    words: Words = BUILT_IN_WORDS,
) -> Scan:
    """Adds the second reading to a scan of `raw_file`, if any line differs in it.

    `lines` yields the lines that were scanned, where those are not simply the file's.
    """
    reader = _SecondReader(scan.rules, words)
    if not reader.could_differ(raw_file):
        return scan
    with raw_file.open("rb") as file:
        entries = reader.read(lines() if lines else (line[:-1] for line in file))
        # The maintainer's patterns decide no finding, and a stranger's may run for a long time.
        second = scan_lines(entries, replace(scan.rules, aliases={}, causes=()))
    return replace(scan, by_default=DefaultReading(second, dict(reader.lines))) if reader.lines else scan
