"""Whether a true figure stands in the wrong place: another goal's row, another column, another page.

No rule can read a page as a person does, so these hold only where Ledgerpress's own markup says what a
number is about.
"""

import re
from collections.abc import Iterator

from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.published.files import shape_of_file
from ledgerpress.model.site import FIGURES_FILE
from ledgerpress.model.units import Unit
from ledgerpress.verify.page_reader import Page, Shown, TableRow, spaced
from ledgerpress.verify.required_pages import Required

_TOKEN = "[^/]*"
# What a column, a card or a row of this heading may show.
_UNDER_LABEL = {
    label: re.compile(ending, re.DOTALL)
    for label, ending in {
        "Rows": ".*/rows",
        "Passed": ".*/passed",
        "Failed": ".*/failed",
        "Untested": ".*/untested",
        "Pass rate": ".*/pass_rate",
        "Rate of tested": ".*/pass_rate",
        "Rate of all": ".*/pass_rate(_all)?",
        "Without suspects": ".*/without_suspects/.*",
        "By task": ".*/pass_rate_by_task",
        "By goal": ".*/pass_rate_by_goal",
        "Rows that passed": "/totals/passed",
        "Rows that failed": "/totals/failed",
        "Rows that were not tested": "/totals/untested",
    }.items()
}
# The group that a table's row is about. Its last token is the row's name.
_OF_A_ROW = re.compile(
    rf"""(
        (?:/(?:goals|agents|runs)|/failures/signatures)/{_TOKEN}/by_(?:goal|agent|task|run|period)/{_TOKEN}
      | (?:/goals|/agents|/trend/periods|/failures/causes|/snapshots)/{_TOKEN}
    )(?:/(?:totals|added))?(?:/without_suspects)?/{_TOKEN}""",
    re.VERBOSE,
)
_COUNTS = ("/totals/", "/without_suspects/", "/ledger/", "/goals/", "/agents/")
# These follow from nothing, so the publisher could put any number there.
_OWN_WORDS = re.compile(rf"/about/|(/snapshots/{_TOKEN}|/snapshot|/supersedes/[0-9]+)?/adopted/")
_QUOTABLE = re.compile(r"/about/(title|description|site_url|input/.*)|.*/adopted/sha256", re.DOTALL)
_SHORTEST_CUT_NAME = 40


def unescaped(token: str) -> str:
    return token.replace("~1", "/").replace("~0", "~")


def misplaced(page: Page, required: Required | None) -> Iterator[str]:
    for shown in page.figures:
        if _OWN_WORDS.match(shown.pointer) and not _is_quoted(shown):
            yield f"shows {shown.address} as a figure, and that is only the maintainer's word"
    if required is None:
        return
    for shown in page.figures:
        if not _fits(shown.label, shown):
            yield f"shows {shown.address} under '{shown.label}'"
    for row in page.rows:
        yield from _faults_of_row(row)
    if required.headline:
        yield from _faults_of_headline(page, required)
    if required.subject:
        for shown in page.figures:
            if shown.address.startswith(required.peers) and not shown.address.startswith(required.subject):
                yield f"shows {shown.address}, which belongs on another page"
    for row in page.rows if required.headline or required.shows else ():
        if not row.figures or any(shown.pointer.startswith(_COUNTS) for shown in row.figures):
            yield from (f"shows '{shortened(n, 30)}' in a table with no address" for n in row.bare_numbers)


def _is_quoted(shown: Shown) -> bool:
    is_prominent = (
        shown.in_headline or shown.label or shape_of_file(shown.source).at(shown.pointer).unit is Unit.RATE
    )
    return bool(_QUOTABLE.fullmatch(shown.pointer)) and not is_prominent


def _fits(label: str, shown: Shown) -> bool:
    # The column of a study's bar is headed by a name of the maintainer's choosing.
    is_free = label not in _UNDER_LABEL or "/bars/" in shown.pointer
    return is_free or bool(_UNDER_LABEL[label].fullmatch(shown.pointer))


def _faults_of_row(row: TableRow) -> Iterator[str]:
    groups = [
        (shown.source, match[1]) for shown in row.figures if (match := _OF_A_ROW.fullmatch(shown.pointer))
    ]
    heading = spaced(row.name or row.heading)
    for shown in row.figures:
        if groups:
            source, group = groups[0]
            fits = shown.source == source and shown.pointer.startswith(f"{group}/") and _heads(row, group)
        else:
            fits = bool(row.name) or _fits(heading, shown)
        if not fits:
            yield f"shows {shown.address} in the row of '{shortened(heading, 70)}'"


def _heads(row: TableRow, group: str) -> bool:
    name = spaced(one_line(unescaped(group.rpartition("/")[2])))
    heading = spaced(row.name or row.heading)
    is_cut = heading.endswith("…") and len(row.name or row.heading) >= _SHORTEST_CUT_NAME
    return heading == name or (is_cut and name.startswith(heading[:-1]))


def _faults_of_headline(page: Page, required: Required) -> Iterator[str]:
    yield from (f"shows '{rate}' in its headline with no address" for rate in page.bare_headline_rates)
    figures = [shown for shown in page.figures if shown.in_headline]
    for shown in figures:
        if shown.is_claim or shown.address.rpartition("/")[0] not in required.headline:
            yield f"shows {shown.address} in its headline, and that is not one of this page's totals"
        elif shown.words_before.endswith(", the rate is ") and not _fits("Without suspects", shown):
            yield f"shows {shown.address} as the rate without suspects"
    rates = [shown for shown in figures if shown.pointer.endswith("/pass_rate")]
    if rates and rates[0].source == FIGURES_FILE and rates[0].pointer != f"{required.headline[0]}/pass_rate":
        yield f"leads with {rates[0].address}, which is not its pass rate"
