"""Opens whatever a command is given to read as JSON Lines with a mapping, converting it if necessary."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ledgerpress.convert.detect import kind_of
from ledgerpress.convert.inference import effective_mapping
from ledgerpress.convert.inputs import InputFile, Scratch, find_inputs
from ledgerpress.convert.reading import Kind
from ledgerpress.errors import InputError
from ledgerpress.model.display import one_line
from ledgerpress.model.entries import FIELD_NAMES
from ledgerpress.model.published.rules import Provenance
from ledgerpress.model.rules import FieldMapping


class _Segments(list[Path]):
    """A list of paths that keeps its temporary folder alive."""

    def __init__(self, paths: Iterable[Path], scratch: Scratch) -> None:
        super().__init__(paths)
        self._scratch = scratch


@dataclass(frozen=True)
class Ledger:
    segments: Sequence[Path]
    mapping: FieldMapping
    files: Sequence[Path]
    provenance: Provenance = field(default_factory=Provenance)
    account: Sequence[str] = ()
    warnings: Sequence[str] = ()


def own_ledger(segments: Sequence[Path], mapping: FieldMapping) -> Ledger:
    for path in segments:
        if (kind := kind_of(path, mapping, is_ledger=True)) is not Kind.JSON_LINES:
            raise InputError(
                f"{path} is {kind.value}, and a project's ledger is JSON Lines, since snapshots need a "
                "file that only grows. Set 'ledger' to another, .jsonl file, then run "
                f"'ledgerpress import {path}'. For a site without history, run 'ledgerpress build {path}'."
            )
    return _as_it_is(segments, mapping)


def named_ledger(
    names: Sequence[str | Path],
    mapping: FieldMapping,
    given_fields: Mapping[str, str],
    allowed_secrets: Collection[str],
) -> Ledger:
    """`given_fields` are those of `mapping` that the caller gave, and the rest come from the settings."""
    scratch = Scratch()
    files = find_inputs(names, scratch)
    if all(not file.is_in_folder and kind_of(file.path, mapping) is Kind.JSON_LINES for file in files):
        return _as_it_is(_Segments((file.path for file in files), scratch), mapping)
    return _converted(files, scratch, mapping, given_fields, allowed_secrets)


def _as_it_is(segments: Sequence[Path], given: FieldMapping) -> Ledger:
    mapping = effective_mapping(segments, given)
    inferred = {
        name: mapping.fields[name] for name in FIELD_NAMES if name in mapping.fields.keys() - given.fields
    }
    if not inferred:
        return Ledger(segments, mapping, segments)
    paths = ", ".join(f"{name}={path}" for name, path in inferred.items())
    account = one_line(f"Fields inferred from the first row: {paths}. Change one with --field NAME=PATH.")
    return Ledger(segments, mapping, segments, {"inferred": inferred}, [account])


def _converted(
    files: Sequence[InputFile],
    scratch: Scratch,
    mapping: FieldMapping,
    given_fields: Mapping[str, str],
    allowed_secrets: Collection[str],
) -> Ledger:
    # The readers take time to load, and most ledgers need none.
    from ledgerpress.convert.conversion import Options, convert

    options = Options(
        FieldMapping(given_fields, mapping.verdicts), mapping.fields, allowed_secrets=allowed_secrets
    )
    try:
        path = scratch.path("converted.jsonl")
        with path.open("wb") as ledger:
            account = convert(files, options, lambda file, line, verdict, digest: ledger.write(line + b"\n"))
    except OSError as error:
        raise InputError(
            f"Cannot write rows to the temporary folder: {error.strerror}. Free some space there."
        ) from None
    return Ledger(
        _Segments([path], scratch),
        FieldMapping(),
        [file.path for file in files],
        {"converted": account.figures()},
        account.summary(),
        account.warnings(),
    )
