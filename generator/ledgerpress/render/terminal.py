"""The report in the terminal. Its sentences are the overview's own."""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any

from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.figures import Json
from ledgerpress.model.published.diff import Diff
from ledgerpress.render.environment import new_environment
from ledgerpress.render.figure import published_figure, unpublished_figure

_WIDTH = 100


class _LaidOut(str):
    """Text whose line breaks are ours, not the ledger's."""


def _finalize(value: Any) -> str:
    return value if isinstance(value, _LaidOut) else one_line(str(value))


def _paragraph(text: str, bullet: str = "") -> _LaidOut:
    lines = textwrap.wrap(
        " ".join(text.split()),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_on_hyphens=False,
        break_long_words=False,
    )
    return _LaidOut("\n".join(lines))


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _columns(records: Sequence[Sequence[Any]], alignment: str) -> _LaidOut:
    """`alignment` has a `<` or `>` for each column."""
    cells = [[one_line(str(cell)) for cell in record] for record in records]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(text: str, width: int, side: str) -> str:
        padding = " " * (width - _width(text))
        return text + padding if side == "<" else padding + text

    lines = ("  " + "  ".join(map(padded, record, widths, alignment)).rstrip() for record in cells)
    return _LaidOut("\n".join(lines))


def _quoted(name: Any) -> str:
    return f"'{shortened(str(name), 60)}'"


def terminal_text(template: str, figures: Json, **context: Any) -> str:
    environment = new_environment(_finalize, autoescape=False)
    environment.globals.update(f=published_figure(figures), goal_link=_quoted, code=_quoted, columns=_columns)
    environment.filters["paragraph"] = _paragraph
    return environment.get_template(f"terminal/{template}.txt").render(context).strip("\n")


def terminal_diff(figures: Json, diff: Json) -> str:
    return terminal_text("diff", figures, diff=unpublished_figure(diff, Diff))
