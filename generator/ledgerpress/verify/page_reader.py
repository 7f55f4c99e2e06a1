"""The numbers and links in a page's HTML, with what stands around each number."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import unquote

from ledgerpress.model.site import FIGURES_FILE

_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_STRUCTURAL = {"a", "code", "dt", "strong", "table", "td", "th", "thead", "tr"}
_PERCENTAGE = re.compile(r"[0-9][0-9.,]{0,20}\s?%")
_NUMBER = re.compile(r"[0-9][0-9.,]*\s?%?")
_WORDS_KEPT = 60


def spaced(text: str) -> str:
    return " ".join(text.split())


@dataclass
class Shown:
    """An element with a `data-figure`."""

    pointer: str
    source: str
    is_claim: bool
    in_headline: bool
    """In the page's lead, or the large number of a card."""
    label: str
    """The heading of its card, or of its column if it is the first figure in its cell."""
    words_before: str
    """The start of the text since the figure before it."""
    text: str = ""

    @property
    def address(self) -> str:
        return self.pointer if self.source == FIGURES_FILE else f"{self.source}#{self.pointer}"


@dataclass
class TableRow:
    heading: str = ""
    name: str = ""
    """The part of its heading that is marked as a name."""
    figures: list[Shown] = field(default_factory=list)
    """Those in its cells, not its heading."""
    bare_numbers: list[str] = field(default_factory=list)


@dataclass
class Page:
    figures: list[Shown] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    rows: list[TableRow] = field(default_factory=list)
    """Of the tables that Ledgerpress made, less the one that is headed by a note's own words."""
    bare_headline_rates: list[str] = field(default_factory=list)


class _Within(NamedTuple):
    """What an open element, with those around it, makes of the text inside."""

    figures: tuple[Shown, ...] = ()
    in_cards: bool = False
    in_headline: bool = False
    in_name: bool = False
    in_table: bool = False
    in_table_head: bool = False
    cell: str | None = None


def _plain(pointer: str) -> str:
    try:
        return unquote(pointer[1:], errors="surrogatepass") if pointer.startswith("#") else pointer
    except UnicodeError:
        return pointer


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.page = Page()
        self._open = [("", _Within())]
        self._open_tags: dict[str, int] = {}
        self._columns: list[str] = []
        self._column = 0
        self._card = self._heading = self._words = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        within = self._open[-1][1]
        if attrs or tag in _STRUCTURAL:
            # Of two attributes with one name, a browser takes the first.
            values = {name: value or "" for name, value in reversed(attrs)}
            within = self._entered(tag, values, within)
            if "data-figure" in values:
                within = self._with_figure(values, within)
        if tag not in _VOID:
            self._open.append((tag, within))
            self._open_tags[tag] = self._open_tags.get(tag, 0) + 1

    def _entered(self, tag: str, values: dict[str, str], within: _Within) -> _Within:
        classes = values.get("class", "").split()
        if tag == "a" and "href" in values:
            self.page.links.append(values["href"])
        elif tag == "tr" and within.in_table:
            self.page.rows.append(TableRow())
            self._column = 0
        elif tag in ("td", "th") and within.in_table and self.page.rows:
            self._heading = "".join(self._columns[self._column : self._column + 1])
            self._column += 1
            self._columns += [""] if within.in_table_head else []
            within = within._replace(cell=tag)
        elif tag == "thead":
            within = within._replace(in_table_head=True)
        elif tag == "dt" and within.in_cards:
            self._card, within = "", within._replace(cell=tag)
        if tag == "table":
            self._columns = []
        if not classes and tag not in ("strong", "code"):
            return within
        return within._replace(
            in_cards=within.in_cards or "lp-cards" in classes,
            in_headline=within.in_headline or "lp-lead" in classes or (within.in_cards and tag == "strong"),
            in_name=within.in_name or tag == "code" or "lp-name" in classes,
            in_table=within.in_table or ("lp-table" in classes and "lp-as-written" not in classes),
        )

    def _with_figure(self, values: dict[str, str], within: _Within) -> _Within:
        label = self._card if within.in_cards and within.in_headline else ""
        if within.cell == "td":
            label, self._heading = self._heading, ""
        shown = Shown(
            pointer=_plain(values["data-figure"]),
            source=values.get("data-in") or FIGURES_FILE,
            is_claim="data-claim" in values,
            in_headline=within.in_headline,
            label=spaced(label),
            words_before=self._words,
        )
        self._words = ""
        self.page.figures.append(shown)
        if within.cell == "td":
            self.page.rows[-1].figures.append(shown)
        # Text is added to each figure around it, so endless nesting must not be followed.
        return within._replace(figures=(*within.figures[:3], shown))

    def handle_endtag(self, tag: str) -> None:
        while self._open_tags.get(tag):
            closed = self._open.pop()[0]
            self._open_tags[closed] -= 1
            if closed == tag:
                break

    def handle_data(self, data: str) -> None:
        within = self._open[-1][1]
        for shown in within.figures:
            shown.text += data
        if within.cell == "dt":
            self._card += data
        elif within.cell and within.in_table_head and self._columns:
            self._columns[-1] += "…" if within.in_name else data
        elif within.cell == "th":
            self.page.rows[-1].heading += data
            self.page.rows[-1].name += data if within.in_name else ""
        if within.figures:
            return
        self._words += data[: _WORDS_KEPT - len(self._words)]
        if within.in_name:
            return
        if within.in_headline:
            self.page.bare_headline_rates += _PERCENTAGE.findall(data)
        if within.cell == "td" and _NUMBER.fullmatch(data.strip()):
            self.page.rows[-1].bare_numbers.append(data.strip())


def read_page(data: bytes) -> Page:
    """Raises ValueError if it cannot be parsed."""
    reader = _Reader()
    try:
        reader.feed(data.decode(errors="replace"))
    except AssertionError as error:
        # How html.parser refuses a malformed declaration.
        raise ValueError(str(error)) from None
    return reader.page
