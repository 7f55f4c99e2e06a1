"""Parts of pages that are made later than the page, so that MkDocs need not wait for them."""

import re
from collections.abc import Callable

from markupsafe import Markup

# Escaping spells out a NUL in a ledger's text, so none can pass for a token.
_TOKEN = "\0part {}\0"
_TOKENS = re.compile(_TOKEN.format("([0-9]+)"))
_BLANK_LINE_WITH_SPACES = re.compile(r"\n +(?=\n)")


def as_markdown_leaves(html: str) -> str:
    """Returns raw HTML as it comes out of Markdown, which tidies white space even there."""
    return _BLANK_LINE_WITH_SPACES.sub("\n", html.expandtabs(4) if "\t" in html else html)


class Postponed:
    def __init__(self) -> None:
        self._makers: dict[str, Callable[[], str]] = {}

    def token(self, make: Callable[[], str]) -> Markup:
        """Returns what holds the place of the raw HTML that `make` will return."""
        number = str(len(self._makers))
        self._makers[number] = make
        return Markup(_TOKEN.format(number))

    def filled(self, text: str) -> str:
        """Makes the part for each token in `text`, and puts it in the token's place."""
        return _TOKENS.sub(self._part, text)

    def _part(self, token: re.Match[str]) -> str:
        # A maintainer's prose is not escaped, so it may hold a token that stands for nothing.
        make = self._makers.get(token[1])
        return self.filled(as_markdown_leaves(make())) if make else token[0]
