"""Relative links, so that a site reads from disk and under any path."""

from urllib.parse import quote

from markupsafe import Markup

from ledgerpress.model.display import shortened
from ledgerpress.model.figures import Json
from ledgerpress.model.site import slug
from ledgerpress.render.escaping import literal
from ledgerpress.render.figure import Figure

_NAME_CHARACTERS = 120


def has_page(figures: Json) -> bool:
    """Analysis works out examples for just those goals, agents and signatures that are within the cap."""
    return "example_lines" in figures


def rows_filter(**filters: Figure | str | list[str]) -> Markup:
    """The explorer's filters as they stand in its address. A list means any of its values."""
    pairs = []
    for field, given in filters.items():
        values = given.value if isinstance(given, Figure) else given
        for value in values if isinstance(values, list) else [values]:
            pairs.append(f"{field}={quote(str(value), safe='', errors='surrogatepass')}")
    return Markup("&amp;".join(pairs))


class Links:
    """Links from the page in `folder`.

    Every page is FOLDER/index.html, the one form whose address `use_directory_urls` does not change.
    """

    def __init__(self, figures: Json) -> None:
        self._figures = figures
        self._named_links: dict[tuple[int, str, str], Markup] = {}
        self.folder = ""

    def _depth(self) -> int:
        return self.folder.count("/") + 1 if self.folder else 0

    def file(self, path: str) -> Markup:
        return Markup("../" * self._depth() + path)

    def page(self, folder: str = "", anchor: str = "") -> Markup:
        return self.file(f"{folder}/index.html".lstrip("/") + (f"#{anchor}" if anchor else ""))

    def rows(self, **filters: Figure | str | list[str]) -> Markup:
        return Markup(f"{self.page('rows')}#{rows_filter(**filters)}")

    def _named(self, section: str, name: str) -> Markup:
        key = (self._depth(), section, name)
        if key not in self._named_links:
            self._named_links[key] = self._link(section, name)
        return self._named_links[key]

    def _link(self, section: str, name: str) -> Markup:
        text = literal(shortened(name, _NAME_CHARACTERS))
        if not has_page(self._figures[section].get(name, {})):
            return Markup(f'<span class="lp-name">{text}</span>')
        return Markup(f'<a class="lp-name" href="{self.page(f"{section}/{slug(name)}")}">{text}</a>')

    def goal(self, name: Figure | str) -> Markup:
        return self._named("goals", str(name))

    def agent(self, name: Figure | str) -> Markup:
        return self._named("agents", str(name))

    def signature(self, signature_id: Figure | str, text_then: Figure | None = None) -> Markup:
        """A snapshot's signature may be unknown today, so it brings its own text."""
        signature = self._figures["failures"]["signatures"].get(str(signature_id), {})
        text = code(signature["text"] if text_then is None else text_then)
        if not has_page(signature):
            return text
        return Markup(f'<a href="{self.page(f"failures/{signature_id}")}">{text}</a>')


def code(text: Figure | str) -> Markup:
    return Markup(f"<code>{literal(str(text))}</code>")
