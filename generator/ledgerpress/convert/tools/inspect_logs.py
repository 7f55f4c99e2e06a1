"""Inspect's evaluation logs: one JSON document, or a zipped `.eval` with a member for each sample."""

import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ledgerpress.convert import limits
from ledgerpress.convert.document import parsed
from ledgerpress.convert.reading import Format, Kind, NoResults, Reading
from ledgerpress.convert.records import Record, Records, dig, joined, objects_in, result
from ledgerpress.errors import InputError
from ledgerpress.ledger.segments import natural_order
from ledgerpress.model.display import one_line
from ledgerpress.model.verdicts import verdict_word

# Inspect packs its logs with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_GRADES = {"c": 1, "i": 0, "p": 0.5, "n": 0}
_HEADERS = ("header.json", "_journal/start.json")
_PACKINGS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
_SMALL_READ = 4096


def _recognises(reading: Reading) -> object:
    if reading.kind is Kind.ZIP:
        return True
    return dig(reading.document.outline, "eval", "task") and dig(reading.document.outline, "eval", "model")


def _read(reading: Reading) -> Records:
    if reading.kind is Kind.ZIP:
        return _read_eval(reading)
    return _records(reading.document.outline, reading.document.records("samples"), reading)


def _read_eval(reading: Reading) -> Records:
    with _archive(reading) as archive:
        # A sample that was run again is written again under its name, and the last counts.
        names = set(archive.namelist())
        header = next((name for name in _HEADERS if name in names), None)
        if header is None:
            is_workbook = "xl/workbook.xml" in names or "content.xml" in names
            raise NoResults(
                f"{reading.path} is a spreadsheet. Save the sheet as CSV, and name that."
                if is_workbook
                else f"{reading.path} is a zip file and no Inspect log. Unzip it, and name the folder."
            )
        members = [name for name in names if re.fullmatch(r"samples/.+\.json", name)]
        if len(members) > limits.MOST_ROWS:
            raise limits.too_many_rows(reading.path)
        members.sort(key=natural_order)
        samples = ((f", {one_line(name)}", _member(archive, name, reading)) for name in members)
        yield from _records(_member(archive, header, reading), samples, reading)


@contextmanager
def _archive(reading: Reading) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(reading.path) as archive:
            # No member is read past the size that it declares.
            limits.refuse_large_archive(reading.path, sum(member.file_size for member in archive.infolist()))
            yield archive
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{reading.path} is a damaged or unfinished zip file ({error}). "
            "Wait for its writer, or get a whole copy."
        ) from None


def _member(archive: zipfile.ZipFile, name: str, reading: Reading) -> Record:
    place = f"{reading.path}, {one_line(name)}"
    if archive.getinfo(name).compress_type not in _PACKINGS:
        raise InputError(f"{place} is not packed as Inspect packs it. Run 'inspect log convert --to json'.")
    limits.refuse_large_member(place, archive.getinfo(name).file_size)
    with archive.open(name) as member:
        # Small reads bound what one step can unpack, whatever size the member declares.
        text = b"".join(iter(lambda: member.read(_SMALL_READ), b"")).decode(errors="replace")
    value = parsed(text, place)
    if not isinstance(value, dict):
        raise InputError(f"{place}: not a JSON object. Get a whole copy of the log.")
    return value


def _records(log: Record, samples: Records, reading: Reading) -> Records:
    count = 0
    chosen = reading.mapping.fields.get("passed", "")
    scorers: set[str] = set()
    for place, sample in samples:
        count += 1
        scores = _scores(sample)
        scorers |= scores.keys()
        used = [name for name in scores if not chosen or chosen == f"scores.{name}"]
        verdicts = [reading.verdict_of_score(_number(scores[name]["value"], reading)) for name in used]
        if any(verdict != verdicts[0] for verdict in verdicts):
            raise InputError(f"{reading.path}{place}: its scorers disagree. {_choice(set(scores))}")
        passed = verdicts[0] if verdicts else None
        error = sample.get("error")
        record = result(
            passed,
            goal=dig(log, "eval", "task"),
            task=sample.get("id"),
            why=joined(
                dig(error, "message"), dig(error, "traceback"), error if isinstance(error, str) else None
            )
            or "\n".join(_explanation(name, scores[name], sample) for name in used),
            ts=sample.get("started_at") or dig(log, "eval", "created"),
            agent=dig(log, "eval", "model"),
            epoch=sample.get("epoch"),
            scores={name: score["value"] for name, score in scores.items()},
            limit=dig(sample, "limit", "type"),
            task_run=dig(log, "eval", "task_id"),
            other_attempts=[
                {"passed": None, "why": joined(dig(retry, "message"))}
                for retry in objects_in(sample.get("error_retries"))
            ],
        )
        reading.retried += "other_attempts" in record
        yield place, record
    if chosen and scorers and chosen not in {f"scores.{name}" for name in scorers}:
        raise InputError(f"{reading.path} has no '{one_line(chosen)}'. {_choice(scorers)}")
    if (status := log.get("status", "started")) != "success":
        reading.warnings.append(f"the evaluation did not finish: its status is '{status}'.")
    reading.compare_header("samples", dig(log, "results", "total_samples"), count)


def _choice(scorers: set[str]) -> str:
    options = " or ".join(f"--field passed=scores.{one_line(name)}" for name in sorted(scorers))
    return f"Say which score is the verdict, with {options}."


def _scores(sample: Record) -> dict[str, Record]:
    written = sample.get("scores") or {"score": sample.get("score")}
    scores: dict[str, Record] = {}
    for name, score in written.items() if isinstance(written, dict) else ():
        value = dig(score, "value")
        if isinstance(value, dict):
            scores |= {f"{name}.{part}": score | {"value": item} for part, item in value.items()}
        elif value is not None:
            scores[name] = score
    return scores


def _number(value: Any, reading: Reading) -> Any:
    is_grade = isinstance(value, str) and verdict_word(value) not in reading.mapping.verdicts
    return _GRADES.get(verdict_word(value), value) if is_grade else value


def _explanation(name: str, score: Record, sample: Record) -> str:
    limit = dig(sample, "limit", "type")
    return joined(
        f"{name}: scored {score['value']}" + (f", at the {limit} limit" if limit else ""),
        score.get("answer") and f"answer: {score['answer']}",
        sample.get("target") and f"target: {sample['target']}",
        (score.get("explanation") != score.get("answer") and score.get("explanation")) or None,
    )


FORMAT = Format("Inspect", _recognises, _read, (Kind.JSON, Kind.ZIP), has_several_scores=True)
