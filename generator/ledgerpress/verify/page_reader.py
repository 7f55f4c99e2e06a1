"""The numbers and links in a page's HTML."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_PERCENTAGE = re.compile(r"[0-9][0-9.,]{0,20}\s?%")
_NUMBER = re.compile(r"[0-9][0-9.,]*\s?%?")


@dataclass
class Shown:
    """An element with a `data-figure`."""

    pointer: str
    source: str | None
    is_claim: bool
    in_headline: bool
    text: str = ""


@dataclass
class TableRow:
    heading: str = ""
    figures: list[Shown] = field(default_factory=list)
    """Those in its cells, not its heading."""
    bare_numbers: list[str] = field(default_factory=list)


@dataclass
class Page:
    figures: list[Shown] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    rows: list[TableRow] = field(default_factory=list)
    """Of the tables that Ledgerpress made."""
    bare_headline_rates: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Within:
    """What an open element, with those around it, makes of the text inside."""

    tag: str = ""
    figures: tuple[Shown, ...] = ()
    in_cards: bool = False
    in_headline: bool = False
    in_name: bool = False
    in_table: bool = False
    cell: str | None = None


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.page = Page()
        self._open = [_Within()]
        self._open_tags: dict[str, int] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # Of two attributes with one name, a browser takes the first.
        values, outer = {name: value or "" for name, value in reversed(attrs)}, self._open[-1]
        if tag == "a" and "href" in values:
            self.page.links.append(values["href"])
        classes = values.get("class", "").split()
        in_headline = outer.in_headline or "lp-lead" in classes or (outer.in_cards and tag == "strong")
        cell = tag if outer.in_table and tag in ("td", "th") and self.page.rows else outer.cell
        figures = outer.figures
        if "data-figure" in values:
            shown = Shown(values["data-figure"], values.get("data-in"), "data-claim" in values, in_headline)
            self.page.figures.append(shown)
            # Text is added to each figure around it, so endless nesting must not be followed.
            figures = (*figures[:3], shown)
            if cell == "td":
                self.page.rows[-1].figures.append(shown)
        if tag == "tr" and outer.in_table:
            self.page.rows.append(TableRow())
        if tag not in _VOID:
            in_name = outer.in_name or tag == "code" or "lp-name" in classes
            in_cards, in_table = (
                outer.in_cards or "lp-cards" in classes,
                outer.in_table or "lp-table" in classes,
            )
            self._open.append(_Within(tag, figures, in_cards, in_headline, in_name, in_table, cell))
            self._open_tags[tag] = self._open_tags.get(tag, 0) + 1

    def handle_endtag(self, tag: str) -> None:
        while self._open_tags.get(tag):
            closed = self._open.pop().tag
            self._open_tags[closed] -= 1
            if closed == tag:
                break

    def handle_data(self, data: str) -> None:
        within = self._open[-1]
        for shown in within.figures:
            shown.text += data
        if within.cell == "th" and within.in_name:
            self.page.rows[-1].heading += data
        if within.figures or within.in_name:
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
