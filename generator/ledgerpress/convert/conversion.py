"""Converts files of any format to redacted ledger rows."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ledgerpress.convert import limits
from ledgerpress.convert.account import Account, FileAccount, Refusals
from ledgerpress.convert.cleaning import Cleaner
from ledgerpress.convert.detect import is_zip, kind_of
from ledgerpress.convert.formats import contents_of
from ledgerpress.convert.inputs import InputFile
from ledgerpress.convert.reading import Contents, NoResults, Reading
from ledgerpress.convert.records import Record
from ledgerpress.convert.rows import NoVerdicts, RowMaker
from ledgerpress.convert.times import DateOrder
from ledgerpress.convert.tools import swe_bench
from ledgerpress.errors import InputError
from ledgerpress.ledger.decode import MAX_DEPTH, MAX_LINE_BYTES
from ledgerpress.model.field_paths import MISSING, getter
from ledgerpress.model.rules import FieldMapping

# With room for the id that `import` adds.
_LONGEST_ROW = MAX_LINE_BYTES - 100
_as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


@dataclass(frozen=True)
class Options:
    mapping: FieldMapping = field(default_factory=FieldMapping)
    settings_fields: Mapping[str, str] = field(default_factory=dict)
    """The settings' `[fields]`. They describe someone's own files, so they do not apply to a tool's."""
    names: Mapping[str, str] = field(default_factory=dict)
    """A goal, agent or run for every row."""
    row_keys: Sequence[str] = ()
    date_order: DateOrder | None = None
    is_permanent: bool = False
    """The rows will be appended for good, so a date that could be two days is refused."""
    keep_home_paths: bool = False
    allowed_secrets: Collection[str] = ()


Sink = Callable[[FileAccount, bytes, bool | str | None, str], object]
"""Takes a row's file, its line, its verdict, and a digest of the record that it came from."""


def convert(files: Sequence[InputFile], options: Options, sink: Sink) -> Account:
    """Raises InputError after trying every file, so use nothing that `sink` took until this returns."""
    conversion = _Conversion(options, sink)
    conversion.refuse_too_much(files)
    for file in files:
        conversion.attempt(file)
    conversion.finish()
    return conversion.account


def _verdict_of(row: Record) -> bool | str | None:
    """Returns the row's `passed`, or "other" for a control or an intent from another ledger."""
    is_intent = row["passed"] is None and "intent" in row
    return "other" if is_intent or str(row.get("control")).strip().lower() == "true" else row["passed"]


class _Conversion:
    def __init__(self, options: Options, sink: Sink) -> None:
        self._options, self._sink = options, sink
        self._refusals = Refusals()
        self._unused: list[tuple[InputFile, NoResults]] = []
        self._trial_ids: set[str] = set()
        self._first_with_content: dict[bytes, str] = {}
        self._cleaner = Cleaner(options.allowed_secrets, keep_home_paths=options.keep_home_paths)
        self._clean = self._cleaner.value
        self._rows = 0
        self.account = Account(given=options.mapping.fields)

    def refuse_too_much(self, files: Sequence[InputFile]) -> None:
        """Refuses too many rows early, since counting them is several times quicker than converting them."""
        estimates: dict[InputFile, int] = {}
        for file in files:
            with self._only_limits_raised(file):
                estimates[file] = 0 if is_zip(file.path) else limits.likely_records(file.path)
        if sum(estimates.values()) > limits.MOST_ROWS:
            room = limits.MOST_ROWS
            for file in filter(estimates.get, estimates):
                with self._only_limits_raised(file):
                    room -= sum(1 for _ in islice(self._open(file)[0].records(), room + 1))
                    if room < 0:
                        raise limits.too_many_rows(file.path)

    @contextmanager
    def _only_limits_raised(self, file: InputFile) -> Iterator[None]:
        """Stops the command at a limit. Any other fault is ignored, and met again when the file is read."""
        try:
            yield
        except limits.TooMuch as error:
            self._refusals.add(file, str(error))
            raise self._refusals.error() from None
        except (InputError, RecursionError, MemoryError):
            pass

    def attempt(self, file: InputFile, sibling: Mapping[str, str] | None = None) -> None:
        try:
            self._read(file, sibling)
        except limits.TooMuch as error:
            self._refusals.add(file, str(error))
            raise self._refusals.error() from None
        except MemoryError:
            self._refusals.add(file, str(limits.out_of_memory(file.path)))
        except NoResults as error:
            self._unused.append((file, error))
        except InputError as error:
            self._refusals.add(file, str(error))
        except RecursionError:
            self._refusals.add(
                file, f"{file.path} has a record more than {MAX_DEPTH} levels deep. Flatten it."
            )

    def finish(self) -> None:
        # Where each result has a file of its own, that of a crashed run may have no verdict. It still counts.
        paths = self.account.own_paths()
        if "passed" in paths and "task" in paths:
            unused, self._unused = self._unused, []
            for file, error in unused:
                if isinstance(error, NoVerdicts):
                    self.attempt(file, paths)
                else:
                    self._unused.append((file, error))
        for file, error in self._unused:
            if file.is_in_folder and (self.account.files or self._refusals):
                self.account.passed_over.append(self._clean(file.label))
            else:
                self._refusals.add(file, str(error))
        if self._refusals:
            raise self._refusals.error()
        if self.account.by_format().keys() >= {swe_bench.INSTANCES.name, swe_bench.SUMMARY.name}:
            raise InputError(
                "These files hold both a SWE-bench run's summary and its instances' reports, which would "
                "count each instance twice. Name the summary alone, or the folder of the reports."
            )

    def _open(self, file: InputFile) -> tuple[Contents, Reading]:
        given = self._options.mapping
        mapping = FieldMapping({**self._options.settings_fields, **given.fields}, given.verdicts)
        reading = Reading(file.path, kind_of(file.path, mapping), mapping, self._options.row_keys)
        contents = contents_of(reading)
        if contents.tool:
            reading.mapping = given
            if "passed" in given.fields and not contents.tool.has_several_scores:
                reading.warnings.append(
                    f"{contents.format} has its own verdict, so --field passed is not used."
                )
        return contents, reading

    def _read(self, file: InputFile, sibling: Mapping[str, str] | None) -> None:
        contents, reading = self._open(file)
        if sibling and not any(
            not place and getter(sibling["task"])(each) is not MISSING for place, each in contents.records()
        ):
            sibling = None
        contents = replace(contents, records=self._cleaned(contents))
        maker = RowMaker(contents, reading, self._options.date_order, must_date=self._options.is_permanent)
        account = FileAccount(
            file, self._clean(file.label), contents.format, bool(contents.tool), self._options.names
        )
        extra = self._clean(dict(self._options.names)) | {
            "source": {"format": account.format, "file": account.label}
        }
        verdicts: Counter[Any] = Counter()
        content = hashlib.sha256()
        for place, record, row in maker.rows(sibling["passed"] if sibling else None):
            if self._is_repeat(contents, record):
                reading.note("a trial that an earlier file also holds is counted once", "")
                continue
            self._rows += 1
            if self._rows > limits.MOST_ROWS:
                raise limits.too_many_rows(file.path)
            line = _as_json(row | extra).encode(errors="backslashreplace")
            if len(line) > _LONGEST_ROW:
                raise InputError(
                    f"{file.path}{place}: its row would be over {MAX_LINE_BYTES >> 20} MiB, which is too "
                    "long for a ledger. Shorten its output."
                )
            digest, verdict = self._cleaner.digest(record), _verdict_of(row)
            content.update(digest.encode())
            verdicts[verdict] += 1
            self._sink(account, line, verdict, digest)
        account.close(verdicts, maker, self._clean(reading.all_warnings()), self._clean)
        earlier = self._first_with_content.setdefault(content.digest(), account.label)
        if earlier != account.label and account.has_clock_times:
            account.warnings.append(f"it holds the same results and times as {earlier}. Both are counted.")
        self.account.files.append(account)

    def _cleaned(self, contents: Contents) -> Callable[[], Iterator[tuple[str, Record]]]:
        return lambda: ((place, self._cleaner.record(record)) for place, record in contents.records())

    def _is_repeat(self, contents: Contents, record: Record) -> bool:
        if not contents.tool or "trial_id" not in record:
            return False
        before = len(self._trial_ids)
        self._trial_ids.add(str(record["trial_id"]))
        return len(self._trial_ids) == before
