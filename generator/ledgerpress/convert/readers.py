"""From a file to the reader of its format."""

from ledgerpress.convert import own_json, tables
from ledgerpress.convert.detect import Kind, empty_error, kind_of
from ledgerpress.convert.document import Document
from ledgerpress.convert.json_lines import read_json_lines
from ledgerpress.convert.reading import Contents, Reading
from ledgerpress.convert.text import head_of
from ledgerpress.convert.tools import ctrf, inspect_logs, promptfoo, swe_bench, tau_bench, terminal_bench
from ledgerpress.convert.tools.junit import read_junit

JSON_LINES = "JSON Lines"

# Terminal-Bench's results also have the keys of a SWE-bench summary, so it comes first.
_NAMED_JSON = (
    ctrf.recognise,
    inspect_logs.recognise,
    terminal_bench.recognise,
    swe_bench.recognise,
    tau_bench.recognise,
    promptfoo.recognise,
)


def contents_of(reading: Reading) -> Contents:
    kind = kind_of(reading.path, reading.mapping)
    if kind is Kind.ZIP:
        return Contents(inspect_logs.FORMAT, lambda: inspect_logs.read_eval(reading))
    if kind is Kind.XML:
        return Contents("JUnit XML", lambda: read_junit(reading))
    if kind is Kind.TABLE:
        return tables.contents(reading)
    if kind is Kind.JSON_LINES:
        if not head_of(reading.path, 1 << 16).strip():
            raise empty_error(reading.path)
        return Contents(JSON_LINES, lambda: read_json_lines(reading), is_named=False)
    document = Document(reading.path)
    for recognise in _NAMED_JSON:
        if contents := recognise(document, reading):
            return contents
    return own_json.contents(document, reading)
