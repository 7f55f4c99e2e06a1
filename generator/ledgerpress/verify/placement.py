"""Finds true figures that stand in the wrong place: in another goal's row, another column or another page.

No rule can read a page as a person does, so these hold only where our markup says what a number is about.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.figures import Json
from ledgerpress.model.pointer import resolve, tokens_of
from ledgerpress.model.site import FIGURES_FILE
from ledgerpress.verify.page_reader import Page, Shown, TableRow, spaced
from ledgerpress.verify.required_pages import Required
from ledgerpress.verify.roles import fits, needs_a_role, role_in_sentence, role_under
from ledgerpress.verify.trust import same_number

_TOKEN = "[^/]*"
# Captures the group that a table's row is about. The group's last token is the row's name.
_OF_A_ROW = re.compile(
    rf"""(
        (?:/(?:goals|agents|runs)|/failures/signatures)/{_TOKEN}/by_(?:goal|agent|task|run|period)/{_TOKEN}
      | (?:/goals/{_TOKEN}|/slices/{_TOKEN}/{_TOKEN})/agents/{_TOKEN}
      | /agents/{_TOKEN}/against/{_TOKEN}
      | /slices/{_TOKEN}/{_TOKEN} | /totals/frontiers/{_TOKEN}/agents/{_TOKEN} | /runs/{_TOKEN}(?=/measures/)
      | /measures/{_TOKEN}/by_period/{_TOKEN}
      | (?:/goals|/agents|/trend/periods|/trend/by_run|/failures/causes|/snapshots)/{_TOKEN}
    )(?:/(?:totals|added))?(?:/without_suspects|/measures/{_TOKEN})?/{_TOKEN}""",
    re.VERBOSE,
)
_OF_A_MEASURE = re.compile(rf"(/(?:totals|(?:goals|agents|runs)/{_TOKEN})/measures/{_TOKEN})/{_TOKEN}")
_COUNTS = ("/totals/", "/without_suspects/", "/ledger/", "/goals/", "/agents/", "/slices/")
# These follow from nothing, so the publisher could put any number there.
_OWN_WORDS = re.compile(rf"/about/|(/snapshots/{_TOKEN}|/snapshot|/supersedes/[0-9]+)?/adopted/")
_QUOTABLE = re.compile(r"/about/(title|description|site_url|input/.*)|.*/adopted/sha256", re.DOTALL)
_RATE = re.compile(r"[0-9.,]+\s?%")
_SHORTEST_CUT_NAME = 40


def _all_time(address: str) -> str:
    """Returns the all-time figure that a current or stale one stands beside, wherever that belongs."""
    if address.startswith("/stale/agents/"):
        return address.removeprefix("/stale")
    rest = address.removeprefix("/current")
    if not address.startswith("/current/"):
        return address
    return rest if rest.startswith(_COUNTS) else f"/totals{rest}"


def own_words_as_figures(page: Page) -> Iterator[str]:
    for shown in page.figures:
        if _OWN_WORDS.match(shown.pointer):
            is_rate = _RATE.fullmatch(shown.text.strip())
            if shown.in_headline or shown.heading or is_rate or not _QUOTABLE.fullmatch(shown.pointer):
                yield f"shows {shown.address} as a figure, and that is only the maintainer's word"


def misplaced(page: Page, required: Required, documents: Mapping[str, Json]) -> Iterator[str]:
    """Yields the faults of one of the pages that Ledgerpress itself writes."""
    for shown in page.figures:
        if shown.heading and (role := role_under(shown.heading, shown)) and not fits(role, shown):
            yield f"shows {shown.address} under '{spaced(shown.heading.text)}', whose role is '{role}'"
    yield from _faults_of_sentences(page, documents)
    for row in page.rows:
        yield from _faults_of_row(row)
    if required.headline:
        yield from _faults_of_headline(page, required)
    for shown in page.figures if required.subject else ():
        address = _all_time(shown.address)
        if address.startswith(required.peers) and not address.startswith(required.subject):
            yield f"shows {shown.address}, which belongs on another page"
    for row in page.rows if required.headline or required.shows else ():
        if not row.figures or any(_all_time(shown.pointer).startswith(_COUNTS) for shown in row.figures):
            yield from (f"shows '{shortened(n, 30)}' in a table with no address" for n in row.bare_numbers)


def without_roles(page: Page, required: Required) -> Iterator[Shown]:
    """Yields the figures in columns, cards and the lead whose place cannot be checked, for want of a role."""
    by_row = {id(one) for row in page.rows for one in row.figures if role_under(row.heading, one)}
    for previous, shown in zip([None, *page.figures], page.figures, strict=False):
        is_lead_rate = required.headline and shown.in_headline and shown.pointer.endswith("/pass_rate")
        role = role_under(shown.heading, shown) or role_in_sentence(shown, previous)
        if (shown.heading or is_lead_rate) and needs_a_role(shown) and not (role or id(shown) in by_row):
            yield shown


def _faults_of_sentences(page: Page, documents: Mapping[str, Json]) -> Iterator[str]:
    for position, shown in enumerate(page.figures):
        before = page.figures[max(position - 2, 0) : position]
        if not (role := role_in_sentence(shown, before[-1] if before else None)):
            continue
        if not fits(role, shown):
            yield f"shows {shown.address} where the sentence calls for '{role}'"
        elif "ratio" in role.split() and not any(one.is_claim for one in (*before, shown)):
            # A figure that cannot be looked up has been reported already.
            with suppress(KeyError, TypeError, ValueError, ArithmeticError):
                part, whole, rate = (resolve(documents[one.source], one.pointer) for one in (*before, shown))
                if rate is not None and not same_number(part / whole, rate):
                    counts = " of ".join(one.text for one in before)
                    yield f"shows '{counts}' beside {shown.address}, which is {shown.text}"


def _faults_of_row(row: TableRow) -> Iterator[str]:
    heading = row.heading.name or row.heading.text
    matches = ((shown.source, _OF_A_ROW.fullmatch(_all_time(shown.pointer))) for shown in row.figures)
    source, group = next(((source, match[1]) for source, match in matches if match), (None, ""))
    is_its_row = bool(group) and _is_name(heading, tokens_of(group)[-1])
    if row.figures and (measure := _OF_A_MEASURE.fullmatch(row.figures[0].pointer)) and not is_its_row:
        # On a goal's, an agent's or a run's own page, each measure has a row.
        source, group = row.figures[0].source, _all_time(measure[1])
        is_its_row = _is_name(heading.lower(), tokens_of(group)[-1].lower())
    for shown in row.figures:
        if group:
            belongs = is_its_row and shown.source == source
            belongs = belongs and _all_time(shown.pointer).startswith(f"{group}/")
        else:
            role = role_under(row.heading, shown)
            belongs = not role or fits(role, shown)
        if not belongs:
            yield f"shows {shown.address} in the row of '{shortened(spaced(heading), 70)}'"


def _is_name(heading: str, name: str) -> bool:
    """Whether a heading is this name, or the start of it where it is long."""
    is_cut = spaced(heading).endswith("…") and len(heading) >= _SHORTEST_CUT_NAME
    heading, name = spaced(heading), spaced(one_line(name))
    return heading == name or (is_cut and name.startswith(heading[:-1]))


def _faults_of_headline(page: Page, required: Required) -> Iterator[str]:
    yield from (f"shows '{rate}' in its headline with no address" for rate in page.bare_headline_rates)
    figures = [shown for shown in page.figures if shown.in_headline]
    for shown in figures:
        if shown.is_claim or _all_time(shown.address).rpartition("/")[0] not in required.headline:
            yield f"shows {shown.address} in its headline, and that is not one of this page's totals"
    first = next((shown for shown in figures if shown.pointer.endswith("/pass_rate")), None)
    own = f"{required.headline[0]}/pass_rate"
    if first and first.source == FIGURES_FILE and _all_time(first.pointer) != own:
        yield f"leads with {first.address}, which is not its pass rate"
