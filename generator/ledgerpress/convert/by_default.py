"""Notes what the options changed in a converted row, so that the finding `lenient-rules` can say it."""

from ledgerpress.convert.records import Record
from ledgerpress.convert.verdicts import CELL_WORDS
from ledgerpress.ledger.default_verdicts import default_path, raised_words
from ledgerpress.model.field_paths import MISSING, getter
from ledgerpress.model.rules import FieldMapping
from ledgerpress.model.verdicts import verdict_table, verdict_word


def _is_true(value: object) -> bool:
    return str(value).strip().lower() == "true"


class DefaultRow:
    """Reads one file's records as the default rules would."""

    def __init__(self, mapping: FieldMapping, verdict_path: str, first: Record) -> None:
        self._raised = raised_words(mapping, verdict_path)
        self._has_own_control = "control" in mapping.fields
        usual = default_path(first, mapping) if "passed" in mapping.fields else None
        self._usual_field = getter(usual) if usual and usual != verdict_path else None
        dropped = raised_words(mapping, "passed") if self._usual_field else self._raised
        words = {word: to for word, to in mapping.verdicts.items() if verdict_word(word) not in dropped}
        self._table = verdict_table({**CELL_WORDS, **words})

    def changes(self, record: Record, written: object, row: Record) -> dict[str, bool | None]:
        """Returns, by setting, the value that the row would have had. `written` is the verdict as read."""
        changes: dict[str, bool | None] = {}
        usual = self._usual_field(record) if self._usual_field else MISSING
        word = "" if usual is None or usual is MISSING else verdict_word(str(usual))
        if usual is not MISSING and (not word or word in self._table):
            if self._table.get(word) is not row["passed"]:
                changes["fields.passed"] = self._table.get(word)
        elif self._raised and written is not None and (word := verdict_word(str(written))) in self._raised:
            changes[f"verdicts.{word}"] = self._table[word]
        if self._has_own_control and _is_true(row.get("control")) and not _is_true(record.get("control")):
            changes["fields.control"] = False
        return changes
