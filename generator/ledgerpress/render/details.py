"""The details of a goal's, an agent's or a signature's page, which are all that follows its lead.

They are raw HTML that search skips, and most of the work of rendering a site. So they are postponed, and a
build renders them while MkDocs builds the rest.
"""

from collections.abc import Callable

from markupsafe import Markup

from ledgerpress.render.links import Links
from ledgerpress.render.postponed import Postponed
from ledgerpress.render.row_scopes import RowScopes


class Details:
    def __init__(self, links: Links, scopes: RowScopes, postponed: Postponed) -> None:
        self._links = links
        self._scopes = scopes
        self._postponed = postponed
        self._page: list[str] = []
        """Will hold the rest of the page that is being rendered, if that page has details."""
        self._has_details = False

    def section(self, caller: Callable[[], str]) -> Markup:
        """Is `details` in a template's `{% call details() %}`. A page may call it once."""
        if self._has_details:
            raise ValueError("a page can call details() only once")
        self._has_details = True
        folder, page = self._links.folder, self._page

        def render() -> str:
            self._links.folder = folder
            body = f"\n{caller()}"
            return body + self._scopes.element("".join([*page, body]))

        return Markup(f"<section data-search-exclude>{self._postponed.token(render)}</section>\n")

    def with_scopes(self, page: str) -> str:
        """Ends a Markdown page with the scopes of its figures, or leaves that to its details."""
        if not self._has_details:
            return page + self._scopes.element(page)
        self._page.append(page)
        self._page, self._has_details = [], False
        return page
