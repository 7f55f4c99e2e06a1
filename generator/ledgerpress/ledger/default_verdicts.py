"""What a record's verdict would be without the settings that could flatter it.

A ledger keeps its verdicts as they were written, so it can be read again. A conversion does not, so it notes
in the row's `source` what each such setting changed: `"by_default": {"verdicts.false": false}`.
"""

from collections.abc import Mapping
from typing import Any

from ledgerpress.ledger.exit_codes import is_read_as_exit_codes
from ledgerpress.ledger.usual_names import counts_faults, spoken
from ledgerpress.ledger.verdict_fields import verdict_candidates
from ledgerpress.model.field_paths import getter
from ledgerpress.model.rules import FieldMapping
from ledgerpress.model.verdicts import BUILT_IN_WORDS, Words, verdict_table, verdict_word

BY_DEFAULT = "by_default"
_LENIENCY = {False: 0, None: 1, True: 2}
_YES_OR_NO = frozenset(("true", "false", "1", "0", "yes", "no", "y", "n"))


def raised_words(mapping: FieldMapping, path: str, built_in: Words = BUILT_IN_WORDS) -> set[str]:
    """Returns the built-in words that the mapping moves towards passed, in the field at `path`."""
    usual, own = verdict_table({}, built_in), verdict_table(mapping.verdicts, built_in)
    raised = {word for word, verdict in usual.items() if _LENIENCY[own[word]] > _LENIENCY[verdict]}
    # In a field such as `exit_code` or `failed`, 0 and false really do mean a pass.
    if all(map(counts_faults, path.split("|"))):
        return raised - _YES_OR_NO
    return raised - {"0"} if is_read_as_exit_codes(path, mapping.verdicts) else raised


def default_path(first: Mapping[str, Any], mapping: FieldMapping) -> str | None:
    """Returns the field that would be taken for the verdict if none were named, if there is no doubt."""
    paths = verdict_candidates(first, FieldMapping(verdicts=mapping.verdicts))
    if len(paths) != 1:
        return None
    word = verdict_word(getter(paths[0])(first))
    # A `status` of 0 is as often an exit code, and a `result` of 0 an answer.
    is_doubtful = spoken(paths[0].rpartition(".")[2]) in ("status", "result") and (
        word.isdecimal() or word not in verdict_table(mapping.verdicts)
    )
    return None if is_doubtful else paths[0]
