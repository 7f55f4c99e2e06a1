"""Reads the figures and links in a page's HTML, with the headings and words that stand around each figure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ledgerpress.model.site import FIGURES_FILE
from ledgerpress.verify.hidden import hidden_nodes

_HEADLINES = ".lp-lead, .lp-cards strong"
_NAMES = "code, .lp-name"
# A note's table of checked figures is headed by the note's own words, so it is left out.
_TABLES = "table.lp-table:not(.lp-as-written)"
_PERCENTAGE = re.compile(r"[0-9][0-9.,]{0,20}\s?%")
_NUMBER = re.compile(r"[0-9][0-9.,]*\s?%?")


def spaced(text: str) -> str:
    return " ".join(text.split())


@dataclass(frozen=True)
class Heading:
    """The heading of a column, a row or a card."""

    text: str
    role: str | None
    name: str
    """The part of the text that is marked as a name from the ledger."""


@dataclass
class Shown:
    """An element with a `data-figure` attribute."""

    pointer: str
    source: str
    text: str
    is_claim: bool
    role: str | None
    """The `data-role` around a figure in a sentence."""
    words_before: str
    is_hidden: bool = False
    in_headline: bool = False
    """Whether it is in the page's lead, or is the large number of a card."""
    heading: Heading | None = None
    """The heading of its card, or of its column if it is the first figure in its cell."""

    @property
    def address(self) -> str:
        return self.pointer if self.source == FIGURES_FILE else f"{self.source}#{self.pointer}"


@dataclass
class TableRow:
    heading: Heading = Heading("", None, "")
    figures: list[Shown] = field(default_factory=list)
    bare_numbers: list[str] = field(default_factory=list)
    """Numbers in its cells that have no address."""


@dataclass
class Page:
    figures: list[Shown]
    links: list[str]
    rows: list[TableRow] = field(default_factory=list)
    bare_headline_rates: list[str] = field(default_factory=list)
    says_customised: bool = False
    versions: str | None = None
    """The versions that it says the site was built with."""


def _decoded(pointer: str) -> str:
    try:
        return unquote(pointer[1:], errors="surrogatepass") if pointer.startswith("#") else pointer
    except UnicodeError:
        return pointer


def _shown(node: LexborNode) -> Shown:
    attributes, parent = node.attributes, node.parent
    wrapper = parent if parent and parent.tag == "span" and not node.prev else None
    before = (wrapper or node).prev
    return Shown(
        pointer=_decoded(attributes["data-figure"] or ""),
        source=attributes.get("data-in") or FIGURES_FILE,
        text=node.text(),
        is_claim="data-claim" in attributes,
        role=wrapper.attributes.get("data-role") if wrapper else None,
        words_before=(before and before.text_content) or "",
    )


def _heading(node: LexborNode, names: set[int]) -> Heading:
    name = next((part.text() for part in node.traverse() if part.mem_id in names), "")
    return Heading(node.text(), node.attributes.get("data-role"), name)


def _contents(node: LexborNode, figures: dict[int, Shown], names: set[int]) -> Iterator[Shown | str]:
    """Yields the figures in an element, and each piece of its text that is in neither a figure nor a name."""
    waiting = [(node, False)]
    while waiting:
        node, is_marked = waiting.pop()
        if shown := figures.get(node.mem_id):
            yield shown
        elif not is_marked and (text := node.text_content):
            yield text
        is_marked = is_marked or bool(shown) or node.mem_id in names
        waiting += reversed([(child, is_marked) for child in node.iter(include_text=True)])


def _rows(table: LexborNode, figures: dict[int, Shown], names: set[int]) -> Iterator[TableRow]:
    columns = dict(enumerate(_heading(cell, names) for cell in table.css("thead th, thead td")))
    for line in table.css("tbody > tr, tfoot > tr"):
        row = TableRow()
        for column, cell in enumerate(line.iter()):
            if cell.tag == "th":
                row.heading = _heading(cell, names)
                continue
            heading = columns.get(column)
            for found in _contents(cell, figures, names):
                if isinstance(found, Shown):
                    found.heading, heading = heading, None
                    row.figures.append(found)
                elif _NUMBER.fullmatch(found.strip()):
                    row.bare_numbers.append(found.strip())
        yield row


def read_page(data: bytes) -> Page:
    """Parses as a browser does, so that what is checked is what a reader sees."""
    tree = LexborHTMLParser(data.decode(errors="replace"))
    figures = {node.mem_id: _shown(node) for node in tree.css("[data-figure]")}
    names = {node.mem_id for node in tree.css(_NAMES)}
    page = Page(list(figures.values()), [link.attributes["href"] or "" for link in tree.css("a[href]")])
    hidden = hidden_nodes(tree)
    for node_id in hidden.intersection(figures):
        figures[node_id].is_hidden = True
    notices = (node.text() for node in tree.css(".lp-customised") if node.mem_id not in hidden)
    page.says_customised = any("not their words and charts" in notice for notice in notices)
    page.versions = next((node.text() for node in tree.css(".lp-versions")), None)
    for table in tree.css(_TABLES):
        page.rows += _rows(table, figures, names)
    for headline in tree.css(_HEADLINES):
        for found in _contents(headline, figures, names):
            if isinstance(found, Shown):
                found.in_headline = True
            else:
                page.bare_headline_rates += _PERCENTAGE.findall(found)
    card = None
    for node in tree.css(".lp-cards dt, .lp-cards strong [data-figure]"):
        if node.tag == "dt":
            card = _heading(node, names)
        else:
            figures[node.mem_id].heading = card
    return page
