"""The filters that every template has, for pages and terminal text alike: lists, plurals and layout."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from jinja2 import Environment, pass_environment
from markupsafe import Markup

from ledgerpress.model import display
from ledgerpress.model.display import file_size, shortened, signed_points
from ledgerpress.render.figure import Figure

_RESULT = re.compile(
    r"%|\d ?(?:/|of|out of) ?\d|\b(?:pass|fail|succe|solv|verif|work|correct|score)", re.IGNORECASE
)


def head(items: Iterable[Any], count: int) -> list[Any]:
    """The first `count` items."""
    return list(islice(items, count))


def beyond(items: Iterable[Any], count: int) -> list[Any]:
    """The items after the first `count`."""
    return list(islice(items, count, None))


def plural(count: Figure | int, one: str, many: str | None = None) -> str:
    """The word that agrees with `count`. The plural adds an s, unless `many` is given."""
    return one if count == 1 else many or one + "s"


def reads_like_a_result(title: str) -> bool:
    """Whether a reader could take this for a finding of the site's, rather than for a name."""
    return bool(_RESULT.search(title))


def _printed(environment: Environment, value: object) -> str:
    """What `{{ value }}` would print, which on a page is escaped and has its address."""
    assert environment.finalize is not None
    printed: str = environment.finalize(value)
    return printed


@pass_environment
def counted(environment: Environment, count: Figure | int, one: str, many: str | None = None) -> str:
    """A count with its noun: `3 | counted("row")` is "3 rows"."""
    return _printed(environment, count) + " " + plural(count, one, many)


@pass_environment
def all_of(environment: Environment, count: Figure | int, one: str, many: str | None = None) -> str:
    """The whole of a count: "the only row", "both rows" or "all 3 rows"."""
    if count in (1, 2):
        return ("the only " if count == 1 else "both ") + plural(count, one, many)
    return "all " + counted(environment, count, one, many)


@pass_environment
def joined(environment: Environment, items: Iterable[object], last: str = " and ") -> str:
    """The items as "a, b and c". `last` stands before the last of them."""
    blank = Markup() if environment.autoescape else ""
    *others, final = [_printed(environment, item) for item in items] or [blank]
    return (blank + ", ").join(others) + last + final if others else final


def each(items: Iterable[object], show: Callable[[object], str]) -> list[str]:
    """Applies a macro or function to every item: `goals | each(goal_link) | joined`."""
    return [show(item) for item in items]


def inline(text: str) -> str:
    """Joins lines with single spaces, so that a template can give each sentence its own line."""
    lines = [line.strip(" ") for line in str(text).split("\n")]
    return type(text)(" ".join(filter(None, lines)))


def table_rows(html: str) -> Markup:
    """Puts each table row on one line. A template gives each cell a line, which would swell long tables."""
    return Markup(inline(str(html)).replace(" <t", "<t").replace(" </t", "</t").replace("</tr>", "</tr>\n"))


def shorten(text: Figure | str, limit: int) -> str:
    return shortened(str(text), limit)


def day(figure: Figure) -> str:
    return display.day(figure.value)


def signed(figure: Figure) -> str:
    return signed_points(figure.value)


FILTERS: dict[str, Callable[..., object]] = {
    "all_of": all_of,
    "beyond": beyond,
    "counted": counted,
    "day": day,
    "each": each,
    "file_size": file_size,
    "head": head,
    "inline": inline,
    "joined": joined,
    "plural": plural,
    "reads_like_a_result": reads_like_a_result,
    "shorten": shorten,
    "signed": signed,
    "table_rows": table_rows,
}
