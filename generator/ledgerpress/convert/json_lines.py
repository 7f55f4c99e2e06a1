"""Reads JSON Lines for conversion. Unlike a ledger, such a file can be mended, so a bad line is refused."""

from ledgerpress.convert.reading import Reading
from ledgerpress.convert.records import Records
from ledgerpress.convert.text import conflict_error, text_lines
from ledgerpress.errors import InputError
from ledgerpress.ledger.decode import MERGE_MARKER, Blank, NotJson, decode_line
from ledgerpress.ledger.segments import read_chunks


def read_json_lines(reading: Reading) -> Records:
    fault: tuple[int, str] | None = None
    for number, line in enumerate(text_lines(reading.path), 1):
        if fault:
            raise _refusal(reading, *fault)
        value = decode_line(line[:-1].encode())
        if isinstance(value, dict):
            yield f":{number}", value
        elif MERGE_MARKER.match(line):
            raise conflict_error(reading.path, number)
        elif value is not Blank:
            fault = number, value.reason if isinstance(value, NotJson) else "not a JSON object"
    if fault and (fault[0] == 1 or _ends_its_last_line(reading)):
        raise _refusal(reading, *fault)
    if fault:
        reading.warnings.append(f"line {fault[0]} is unfinished, so it is left out as a write in progress.")


def _ends_its_last_line(reading: Reading) -> bool:
    last = b""
    for chunk in read_chunks(reading.path):
        last = chunk or last
    return last.endswith(b"\n")


def _refusal(reading: Reading, number: int, reason: str) -> InputError:
    return InputError(
        f"{reading.path}:{number}: {reason}. Mend or remove that line: each is one JSON object."
    )
