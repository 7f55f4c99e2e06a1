"""Which pages a site has, and exactly what their templates receive."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from jinja2 import Environment

from ledgerpress.history.documents import History
from ledgerpress.model.entries import Row
from ledgerpress.model.figures import Json
from ledgerpress.model.site import RAW_FILE, Contents, Download, Section, sections_of, slug
from ledgerpress.model.snapshot import INDEX_FILE
from ledgerpress.model.verdicts import BUILT_IN_WORDS
from ledgerpress.notes.content import INTRODUCTION
from ledgerpress.notes.writeups import Writeup
from ledgerpress.render import markup
from ledgerpress.render.charts.orders import Charts
from ledgerpress.render.columns import stacked_columns
from ledgerpress.render.environment import new_environment
from ledgerpress.render.figure import Figure, published_figure
from ledgerpress.render.history_pages import history_pages
from ledgerpress.render.links import Links, code, has_page, rows_filter
from ledgerpress.render.note_pages import note_pages, page_url, prose_context
from ledgerpress.render.page_spec import PageSpec, folder_page
from ledgerpress.render.row_scopes import RowScopes
from ledgerpress.render.study_views import study_example_lines, study_pages

# They order no chart, so they are written while the charts are drawn.
_NUMEROUS = ("pages/goal.md", "pages/agent.md", "pages/signature.md")


@dataclass(frozen=True)
class SiteContent:
    figures: Json
    examples: Mapping[int, Row]
    """The rows at `example_lines(figures)`."""
    downloads: Sequence[Download]
    has_unfinished_line: bool
    history: History
    index: Json
    writeups: Sequence[Writeup]
    is_signed: bool

    @property
    def notes(self) -> list[Writeup]:
        """Newest first, then the undated pages."""
        own_pages = (writeup for writeup in self.writeups if writeup.page.site_path != INTRODUCTION)
        return sorted(own_pages, key=lambda writeup: writeup.page.date or "", reverse=True)


def sections(content: SiteContent) -> list[Section]:
    """The navigation. Pages within a section stay out of it, where each would cost MkDocs quadratically."""
    return sections_of(Contents(content.figures, bool(content.notes), bool(content.index["amendments"])))


def example_lines(figures: Json) -> set[int]:
    groups = [figures["goals"], figures["agents"], figures["failures"]["signatures"]]
    lines = {line for group in groups for one in group.values() for line in one.get("example_lines", ())}
    for subjects in figures["findings"].values():
        for finding in subjects.values():
            lines.update(finding.get("output_lines", ()), finding.get("example_lines", ())[-1:])
            lines.add(finding.get("control_line") or 0)
    return lines | study_example_lines(figures)


def _findings_by_goal(f: Figure) -> Mapping[str | int, Any]:
    """For any goal and code, a list."""
    found: defaultdict[str | int, defaultdict[str | int, list[Figure]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for kind in f["findings"]:
        for finding in kind:
            if "goal" in finding:
                found[finding.value["goal"]][kind.key].append(finding)
    return found


def _pages(content: SiteContent) -> list[PageSpec]:
    """A section's template receives only the globals, unless `_pages_with_context` gives it more."""
    plain = (folder_page(one.folder, one.folder or "overview", {}) for one in sections(content))
    return list({page.path: page for page in (*plain, *_pages_with_context(content))}.values())


def _pages_with_context(content: SiteContent) -> Iterator[PageSpec]:
    f = published_figure(content.figures)
    # Even with no rows, a count of blank or unreadable lines leads here.
    yield folder_page("rows", "rows", {})
    findings = _findings_by_goal(f)
    for kind in ("goal", "agent"):
        for group in f[f"{kind}s"]:
            if has_page(group.value):
                context = {kind: group} | ({"findings": findings[group.key]} if kind == "goal" else {})
                yield folder_page(f"{kind}s/{slug(str(group.key))}", kind, context)
    for signature in f["failures"]["signatures"]:
        if has_page(signature.value):
            yield folder_page(f"failures/{signature.key}", "signature", {"signature": signature})
    if f["runs"]:
        yield from (folder_page(*page) for page in study_pages(f))
    yield from history_pages(content.history, published_figure(content.index, INDEX_FILE))
    yield from note_pages(content.writeups)


def _environment(content: SiteContent, links: Links, charts: Charts) -> Environment:
    figures, index = content.figures, content.index
    environment = new_environment(markup.finalize, autoescape=True)

    def embed(name: str, root: Figure) -> str:
        return environment.get_template("parts/embed.html").render(name=name, f=root).strip()

    environment.filters.update(markup.FILTERS)
    environment.globals.update(
        f=published_figure(figures),
        index=published_figure(index, INDEX_FILE),
        latest=index["latest"],
        has_history=len(index["snapshots"]) > 1,
        site_url=figures["about"]["site_url"],
        signed=content.is_signed,
        examples=content.examples,
        downloads=content.downloads,
        has_unfinished_line=content.has_unfinished_line,
        verdict_words=BUILT_IN_WORDS,
        notes=content.notes,
        introduction=next((w for w in content.writeups if w.page.site_path == INTRODUCTION), None),
        prose_of=partial(prose_context, embed=embed),
        note_url=lambda writeup: links.file(page_url(writeup)),
        page=links.page,
        file=links.file,
        raw_file_url=lambda: figures["about"]["raw_file_url"] or links.file(RAW_FILE),
        rows_url=links.rows,
        rows_filter=rows_filter,
        goal_link=links.goal,
        agent_link=links.agent,
        signature_link=links.signature,
        code=code,
        trend_chart=charts.trend,
        size_chart=charts.sizes,
        run_chart=charts.runs,
        history_chart=partial(charts.history, index),
        stacked_columns=partial(stacked_columns, axis=list(figures["trend"]["periods"])),
    )
    return environment


def rendered_pages(content: SiteContent, charts: Charts) -> Iterator[tuple[str, str]]:
    """Each page's path and text. Those with charts come last."""
    links, scopes = Links(content.figures), RowScopes(content.history, content.index)
    environment, waiting = _environment(content, links, charts), {}
    for path, template, context in sorted(_pages(content), key=lambda page: page.template in _NUMEROUS):
        links.folder = path.rpartition("/")[0]
        text = environment.get_template(template).render(context)
        text += scopes.element(text) if path.endswith(".md") else ""
        if charts.are_awaited_in(text):
            waiting[path] = text
        else:
            yield path, text
    yield from ((path, charts.placed_in(text)) for path, text in waiting.items())
