"""The table of input formats. To add one, write its module in tools/ and list it here."""

from ledgerpress.convert import own_json, tables
from ledgerpress.convert.detect import empty_error
from ledgerpress.convert.json_lines import read_json_lines
from ledgerpress.convert.reading import Contents, Kind, Reading
from ledgerpress.convert.text import head_of
from ledgerpress.convert.tools import (
    ctrf,
    inspect_logs,
    junit,
    promptfoo,
    swe_bench,
    tau_bench,
    terminal_bench,
)

# The first format that recognises a file reads it.
FORMATS = (
    junit.FORMAT,
    ctrf.FORMAT,
    inspect_logs.FORMAT,
    terminal_bench.FORMAT,  # Its results also have the keys of a SWE-bench summary.
    swe_bench.INSTANCES,
    swe_bench.SUMMARY,
    tau_bench.FORMAT,
    promptfoo.FORMAT,
)


def contents_of(reading: Reading) -> Contents:
    """Opens a file in the format that recognises it, or else as someone's own table or JSON."""
    tool = next((each for each in FORMATS if reading.kind in each.kinds and each.recognises(reading)), None)
    if tool:
        return Contents(tool.name, lambda: tool.read(reading), tool)
    if reading.kind is Kind.TABLE:
        return tables.contents(reading)
    if reading.kind is Kind.JSON:
        return own_json.contents(reading)
    if not head_of(reading.path, 1 << 16).strip():
        raise empty_error(reading.path)
    return Contents(Kind.JSON_LINES.value, lambda: read_json_lines(reading))
