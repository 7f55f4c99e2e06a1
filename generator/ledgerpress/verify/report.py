"""What a verification checked, what differed and what it could not check."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from ledgerpress.model.display import counted, one_line, shortened

_PLACES_SHOWN = 6
_SHOWN_FOR_A_PLACE = 4
_LONGEST_MESSAGE = 600
_MARGIN = " " * 9


def _indented(text: str, first: str = _MARGIN) -> str:
    """Wraps and indents a message, so that no text from a site can pose as a line of the report."""
    text = shortened(one_line(text), _LONGEST_MESSAGE)
    return textwrap.fill(
        text,
        110,
        initial_indent=first,
        subsequent_indent=" " * len(first) + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


@dataclass
class Part:
    """One part of a site, such as its tables."""

    title: str
    summary: str = ""
    """What was compared."""
    mismatches: dict[str, list[str]] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    """Figures that the site publishes and that could not be recomputed."""
    notes: list[str] = field(default_factory=list)

    def differs(self, place: str, how: str) -> None:
        self.mismatches.setdefault(place, []).append(how)

    def lines(self) -> Iterator[str]:
        state = "DIFFERS" if self.mismatches else "partly" if self.gaps else "ok"
        yield _indented(f"{self.title}: {self.summary}", state.ljust(len(_MARGIN)))
        for place, hows in islice(self.mismatches.items(), _PLACES_SHOWN):
            yield from (_indented(f"! {place}: {how}") for how in hows[:_SHOWN_FOR_A_PLACE])
            if hows[_SHOWN_FOR_A_PLACE:]:
                yield _indented(f"! {place}: and {len(hows) - _SHOWN_FOR_A_PLACE:,} more")
        if len(self.mismatches) > _PLACES_SHOWN:
            yield _indented(f"! and {counted(len(self.mismatches) - _PLACES_SHOWN, 'more file')}")
        yield from (_indented(f"- {note}") for note in self.notes)


@dataclass
class Report:
    parts: list[Part] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    """What is never checked."""
    advice: list[str] = field(default_factory=list)
    """Innocent explanations, to be given with a mismatch."""
    cautions: list[str] = field(default_factory=list)
    """What an auditor must know even if everything agrees. It stands just above the last line."""
    is_obstructed: bool = False
    """The site's own rules kept part of it from being recomputed."""
    not_reproduced: str | None = None
    """Why the pages were not shown to be what the site's inputs give. It holds no free text from the site."""

    def part(self, title: str) -> Part:
        self.parts.append(Part(title))
        return self.parts[-1]

    @property
    def mismatches(self) -> int:
        return sum(len(hows) for part in self.parts for hows in part.mismatches.values())

    @property
    def gaps(self) -> list[str]:
        return [gap for part in self.parts for gap in part.gaps]

    def exit_code(self, *, strict: bool, exact: bool = False) -> int:
        falls_short = ((strict or exact) and self.gaps) or (exact and self.not_reproduced)
        return 1 if self.mismatches else 2 if self.is_obstructed or falls_short else 0

    def last_line(self) -> str:
        if self.mismatches:
            return f"FAILED: {counted(self.mismatches, 'mismatch', 'mismatches')}."
        pages = f" The pages were not reproduced: {self.not_reproduced}" if self.not_reproduced else ""
        if self.gaps:
            return f"Partly checked: all that could be recomputed agrees. The rest is named above.{pages}"
        return f"The figures are verified.{pages}" if pages else "Verified."

    def text(self) -> str:
        lines = [line for part in self.parts for line in part.lines()]
        for heading, items in (("Could not be recomputed:", self.gaps), ("Not checked:", self.limits)):
            if items:
                lines += ["", heading, *(_indented(f"- {item}", "  ") for item in items)]
        lines.append("")
        lines += [_indented(f"CAUTION: {caution}", "") for caution in self.cautions]
        if self.mismatches:
            lines += [_indented(advice, "") for advice in self.advice]
        lines.append(self.last_line())
        return "\n".join(lines)
