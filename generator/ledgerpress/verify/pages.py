"""Comparing the numbers that pages show with the figures at their addresses."""

import posixpath
from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from ledgerpress.errors import InputError
from ledgerpress.model import display
from ledgerpress.model.claims import claim_holds
from ledgerpress.model.figures import Json
from ledgerpress.model.pointer import child_pointer, resolve
from ledgerpress.model.site import FIGURES_FILE, slug
from ledgerpress.model.snapshot import snapshot_file
from ledgerpress.verify.documents import Documents
from ledgerpress.verify.page_reader import Page, Shown, read_page
from ledgerpress.verify.report import Part, counted

MOST_PAGES = 200_000
_OVERVIEW = "index.html"
_HEADLINE = ("/totals/", "/without_suspects/", "/ledger/")
_COUNTS = (*_HEADLINE, "/goals/", "/agents/")
_TALLY = ("rows", "passed", "pass_rate")

Required = dict[str, list[str]]
"""The pages that must exist, each with the addresses in figures.json that it must show."""


def required_pages(ours: Json, snapshots: Collection[str], *, with_signatures: bool) -> Required:
    totals = ours["totals"]
    headline = ["/ledger/lines", "/ledger/sha256", "/totals/passed", "/totals/failed", "/totals/untested"]
    headline += ["/totals/pass_rate", "/without_suspects/pass_rate"] if totals["tested"] else []
    required: Required = {_OVERVIEW: headline}
    sections = {"audit": True, "verify": True, "method": True, "data": True, "snapshots": True}
    sections |= {"failures": totals["failed"], "runs": ours["runs"]}
    required |= {f"{section}/index.html": [] for section, has_data in sections.items() if has_data}
    for section in ("goals", "agents"):
        for name, group in ours[section].items():
            address = child_pointer(f"/{section}", name)
            required.setdefault(f"{section}/index.html", []).extend(f"{address}/{key}" for key in _TALLY)
            if "example_lines" in group:
                required[f"{section}/{slug(name)}/index.html"] = []
    required |= {f"{run['page']}/index.html": [] for run in ours["runs"].values() if run.get("page")}
    if with_signatures:
        signatures = ours["failures"]["signatures"].items()
        required |= {f"failures/{key}/index.html": [] for key, own in signatures if "example_lines" in own}
    return required | {snapshot_file(name, "index.html"): [] for name in snapshots}


def _linked(path: str, link: str) -> str | None:
    """The file in the site that a link leads to."""
    try:
        parts = urlsplit(link)
    except ValueError:
        return None
    target = unquote(parts.path)
    if parts.scheme or parts.netloc or not target or target.startswith("/") or "\\" in target:
        return None
    target += "index.html" if target.endswith("/") else ""
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
    return None if target.split("/")[0] in (".", "..") else target


def _pointer(shown: Shown) -> str:
    if not shown.pointer.startswith("#"):
        return shown.pointer
    try:
        return unquote(shown.pointer[1:], errors="surrogatepass")
    except UnicodeError:
        return shown.pointer


def _key_of(document: Json, pointer: str) -> str:
    """The key that says what kind of figure this is: for an item in a list, the list's."""
    parent, _, token = pointer.rpartition("/")
    return _key_of(document, parent) if isinstance(resolve(document, parent), list) else _unescaped(token)


def _unescaped(token: str) -> str:
    return token.replace("~1", "/").replace("~0", "~")


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _forms(key: str, value: Any) -> list[str]:
    forms = [display.shown(key, value)]
    if key in ("first", "last") and (value is None or isinstance(value, str)):
        forms.append(display.day(value))
    if (key.endswith("points") and not isinstance(value, str)) or (
        type(value) is int and not display.is_rate(key)
    ):
        forms.append(display.signed_points(value))
    return [_spaced(display.one_line(form)) for form in forms]


def _fault(shown: Shown, documents: Documents) -> str | None:
    source, pointer = shown.source or FIGURES_FILE, _pointer(shown)
    address = f"{shown.source}#{pointer}" if shown.source else pointer
    text = f"shows '{display.shortened(shown.text, 70)}' for {address}"
    if source not in documents.parsed:
        return f"{text}, in a file that is not among the site's figures"
    try:
        value = resolve(documents.parsed[source], pointer)
        if shown.is_claim:
            holds = claim_holds(shown.text, _unescaped(pointer.rpartition("/")[2]), value)
            return None if holds else f"{text}, a claim that does not hold"
        forms = _forms(_key_of(documents.parsed[source], pointer), value)
    except (KeyError, TypeError, ValueError, ArithmeticError, RecursionError):
        return f"{text}, which is no figure"
    return None if _spaced(shown.text) in forms else f"{text}, which is '{display.shortened(forms[0], 70)}'"


def _faults_of_layout(page: Page) -> Iterator[str]:
    """On the overview and in the goal and agent tables, no number may shed its address or change rows."""
    for rate in page.bare_headline_rates:
        yield f"shows '{rate}' in its headline with no address"
    for row in page.rows:
        is_of_counts = not row.figures or any(_pointer(s).startswith(_COUNTS) for s in row.figures)
        for number in row.bare_numbers if is_of_counts else ():
            yield f"shows '{display.shortened(number, 30)}' in a table with no address"
        for shown in row.figures:
            section, name, *_ = [*map(_unescaped, _pointer(shown).split("/")[1:]), "", ""]
            heading, expected = _spaced(row.heading), _spaced(display.one_line(name))
            is_own = heading == expected or (heading.endswith("…") and expected.startswith(heading[:-1]))
            if section in ("goals", "agents") and not shown.source and not is_own:
                yield f"shows {_pointer(shown)} in the row of '{display.shortened(heading, 70)}'"


def check_pages(required: Required, documents: Documents, part: Part) -> set[str]:
    """Returns every other file that is known of, from a link or a listing."""
    source = documents.source
    known = dict.fromkeys([*required, *source.listing()])
    waiting, pages, numbers = [path for path in known if path.endswith(".html")], 0, 0
    while waiting:
        batch, waiting = waiting, []
        if len(known) > MOST_PAGES:
            raise InputError(f"{source.name} has over {MOST_PAGES:,} pages and files, the limit.")
        for path, data in zip(batch, source.read_each(batch), strict=True):
            if data is None:
                # A maintainer's note may have a broken link, which misstates nothing.
                if path in required:
                    part.differs(path, "missing")
                else:
                    part.notes.append(f"A link leads to {path}, which is missing.")
                continue
            try:
                page = read_page(data)
            except ValueError as error:
                part.differs(path, f"not valid HTML: {error}")
                continue
            pages, numbers = pages + 1, numbers + len(page.figures)
            for fault in _faults_of_page(path, page, required, documents):
                part.differs(path, fault)
            for target in (_linked(path, link) for link in dict.fromkeys(page.links)):
                if target and target not in known:
                    known[target] = None
                    waiting += [target] if target.endswith(".html") else []
    del part.notes[5:]
    part.summary = f"{counted(numbers, 'addressed number')} on {counted(pages, 'page')}"
    return {path for path in known if not path.endswith(".html")}


def _faults_of_page(path: str, page: Page, required: Required, documents: Documents) -> Iterator[str]:
    yield from filter(None, (_fault(shown, documents) for shown in page.figures))
    addresses = {_pointer(shown) for shown in page.figures if shown.source in (None, FIGURES_FILE)}
    if path in required and not page.figures:
        yield "has no addressed number, so nothing on it can be checked"
    elif required.get(path):
        yield from (f"does not show {pointer}" for pointer in required[path] if pointer not in addresses)
        yield from _faults_of_layout(page)
    for shown in page.figures if path == _OVERVIEW else ():
        if shown.in_headline and (shown.source or not _pointer(shown).startswith(_HEADLINE)):
            yield f"shows {shown.pointer} in its headline, and that is not one of today's totals"
