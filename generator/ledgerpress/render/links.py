"""Relative links, so that a site reads from disk and under any path."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote

from markupsafe import Markup

from ledgerpress.model.display import shortened
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.site import slug
from ledgerpress.render.escaping import breakable, literal
from ledgerpress.render.figure import Figure

_NAME_CHARACTERS = 120
_COMMIT = re.compile("[0-9a-f]{7,64}")
# The start of a GitHub Actions run's address, or of a GitLab job's or pipeline's.
_REPOSITORY = re.compile(
    r"https://[\w.:-]+/([\w.-]+/){2}(?=actions/runs/)|https://[\w.:-]+/([\w.-]+/){2,}-/", re.ASCII
)


def has_page(group: Mapping[str, object]) -> bool:
    """Tells whether a goal, agent or signature has a page. Only those that do are given example lines."""
    return "example_lines" in group


def rows_filter(**filters: Figure | str | list[str]) -> Markup:
    """Returns filters as they stand in the explorer's address. A list matches any of its values."""
    pairs = []
    for field, given in filters.items():
        values = given.value if isinstance(given, Figure) else given
        for value in values if isinstance(values, list) else [values]:
            pairs.append(f"{field}={quote(str(value), safe='', errors='surrogatepass')}")
    return Markup("&amp;".join(pairs))


@lru_cache(4096)
def _name_link(section_url: str | None, name: str) -> Markup:
    """Returns a name that links to its page in a section, if it has one. The same few fill every table."""
    text = breakable(shortened(name, _NAME_CHARACTERS))
    if section_url is None:
        return Markup(f'<span class="lp-name">{text}</span>')
    return Markup(f'<a class="lp-name" href="{section_url}/{slug(name)}/index.html">{text}</a>')


class Links:
    """Links from the page in `folder`.

    Every page is FOLDER/index.html, the one form whose address `use_directory_urls` does not change.
    """

    def __init__(self, figures: FiguresDocument) -> None:
        self._figures = figures
        self.folder = ""

    def _root(self) -> str:
        return "../" * (self.folder.count("/") + 1) if self.folder else ""

    def file(self, path: str) -> Markup:
        return Markup(self._root() + path)

    def page(self, folder: str = "", anchor: str = "") -> Markup:
        return self.file(f"{folder}/index.html".lstrip("/") + (f"#{anchor}" if anchor else ""))

    def rows(self, **filters: Figure | str | list[str]) -> Markup:
        return Markup(f"{self.page('rows')}#{rows_filter(**filters)}")

    def _link(self, section: str, name: str, *, is_linked: bool) -> Markup:
        return _name_link(self._root() + section if is_linked else None, name)

    def goal(self, name: Figure | str) -> Markup:
        return self._link("goals", str(name), is_linked=has_page(self._figures["goals"].get(str(name), {})))

    def agent(self, name: Figure | str) -> Markup:
        return self._link("agents", str(name), is_linked=has_page(self._figures["agents"].get(str(name), {})))

    def run(self, name: Figure | str) -> Markup:
        return self._link("runs", str(name), is_linked=str(name) in self._figures["runs"])

    def signature(self, signature_id: Figure | str, text_then: Figure | None = None) -> Markup:
        """Links to a signature. A snapshot gives `text_then`, since its signature may be unknown today."""
        signatures, key = self._figures["failures"]["signatures"], str(signature_id)
        text = code(signatures[key]["text"] if text_then is None else text_then)
        if not has_page(signatures.get(key, {})):
            return text
        return Markup(f'<a href="{self.page(f"failures/{signature_id}")}">{text}</a>')


def commits_url(row_url: str | None, before: str | None, after: str) -> str | None:
    """Returns the address of a commit, or of a range, where a row's `url` shows the repository's host."""
    repository = _REPOSITORY.match(row_url or "")
    if not repository or not all(_COMMIT.fullmatch(commit) for commit in (before or after, after)):
        return None
    return f"{repository[0]}compare/{before}...{after}" if before else f"{repository[0]}commit/{after}"


def code(text: Figure | str) -> Markup:
    return Markup(f"<code>{literal(str(text))}</code>")
