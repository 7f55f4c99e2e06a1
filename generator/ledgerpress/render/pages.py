"""Which pages a site has, and exactly what their templates receive."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ledgerpress.model.entries import Row
from ledgerpress.model.figures import Json
from ledgerpress.model.site import Download, slug
from ledgerpress.model.verdicts import BUILT_IN_WORDS
from ledgerpress.render import charts, markup
from ledgerpress.render.columns import stacked_columns
from ledgerpress.render.environment import new_environment
from ledgerpress.render.figure import Figure
from ledgerpress.render.links import Links, code, has_page
from ledgerpress.render.study_views import study_pages


@dataclass(frozen=True)
class SiteContent:
    figures: Json
    examples: Mapping[int, Row]
    """The rows at `example_lines(figures)`."""
    downloads: Sequence[Download]
    has_unfinished_line: bool


class Section(NamedTuple):
    label: str
    folder: str


def sections(figures: Json) -> list[Section]:
    """The navigation. Pages within a section stay out of it, where each would cost MkDocs quadratically."""
    totals = figures["totals"]
    candidates = [
        (Section("Overview", ""), True),
        (Section("Goals", "goals"), totals["rows"]),
        (Section("Agents", "agents"), totals["rows"]),
        (Section("Failures", "failures"), totals["failed"]),
        (Section("Runs", "runs"), figures["runs"]),
        (Section("Audit", "audit"), True),
        (Section("Verify", "verify"), True),
        (Section("Method", "method"), True),
        (Section("Data", "data"), True),
    ]
    return [section for section, has_data in candidates if has_data]


def example_lines(figures: Json) -> set[int]:
    groups = [figures["goals"], figures["agents"], figures["failures"]["signatures"]]
    lines = {line for group in groups for one in group.values() for line in one.get("example_lines", ())}
    for subjects in figures["findings"].values():
        for finding in subjects.values():
            lines.update(finding.get("output_lines", ()), finding.get("example_lines", ())[-1:])
            lines.add(finding.get("control_line") or 0)
    return lines


def _pages(f: Figure) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each page's folder, its template and what that receives besides the globals."""
    for section in sections(f.value):
        if section.folder == "runs":
            yield from study_pages(f)
        else:
            yield section.folder, section.folder or "overview", {}
    for kind in ("goal", "agent"):
        for group in f[f"{kind}s"]:
            if has_page(group.value):
                yield f"{kind}s/{slug(str(group.key))}", kind, {kind: group}
    for signature in f["failures"]["signatures"]:
        if has_page(signature.value):
            yield f"failures/{signature.key}", "signature", {"signature": signature}


def markdown_pages(content: SiteContent) -> Iterator[tuple[str, str]]:
    """Each page's path and text."""
    figures, links = content.figures, Links(content.figures)
    environment = new_environment(markup.finalize, autoescape=True)
    environment.filters.update(markup.FILTERS)
    environment.globals.update(
        f=Figure(figures),
        examples=content.examples,
        downloads=content.downloads,
        has_unfinished_line=content.has_unfinished_line,
        verdict_words=BUILT_IN_WORDS,
        page=links.page,
        file=links.file,
        goal_link=links.goal,
        agent_link=links.agent,
        signature_link=links.signature,
        code=code,
        trend_chart=partial(charts.trend_chart, figures),
        size_chart=partial(charts.size_chart, figures),
        stacked_columns=partial(stacked_columns, axis=list(figures["trend"]["periods"])),
    )
    for folder, template, context in _pages(Figure(figures)):
        links.folder = folder
        yield (
            f"{folder}/index.md".lstrip("/"),
            environment.get_template(f"pages/{template}.md").render(context),
        )
