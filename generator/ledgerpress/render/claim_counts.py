"""Finds the counts that a figure in a note was worked out from. Each links to its rows, as any count does."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from ledgerpress.model.pointer import tokens_of
from ledgerpress.model.units import Unit
from ledgerpress.notes.addresses import Document
from ledgerpress.render.figure import Figure, published_figure

Kind = Literal["share", "count", "mean", "among"]


class Counted(NamedTuple):
    """One line of the counts behind a figure. `key` is that of the count which the wording goes by."""

    kind: Kind
    key: str
    part: Figure
    whole: Figure | None = None
    side: str = ""
    """Which side of a difference it is, such as "before"."""


# For each ratio, the counts that may be its numerator and its denominator. A bare key is looked for beside
# the figure, and then in the groups around it. A pair is taken only if dividing gives the figure.
_RATIOS = {
    "pass_rate": (("passed",), ("tested",)),
    "pass_rate_all": (("passed",), ("rows",)),
    "rate": (("passed",), ("rows",)),
    "share": (("rows",), ("failed", "/totals/failed", "rows")),
    "share_of_rows": (("suspect_rows", "rows"), ("/totals/rows",)),
    "share_of_passes": (("passed", "/finding_kinds/never-fails/affected_rows"), ("/totals/passed",)),
    "recent_share": (("recent_rows",), ("/failures/recent/failed", "/failures/recent/tested")),
    "share_reached": (("reached",), ("tested", "rows")),
}
_WHOLE_OF_COUNT = {
    **dict.fromkeys(("passed", "failed"), "tested"),
    "untested": "rows",
    **dict.fromkeys(("gained", "lost", "unchanged"), "cells"),
    **dict.fromkeys(("misreported", "overclaimed", "underclaimed"), "claims"),
}
_MEAN_OVER = {"pass_rate_by_task": "tested_tasks", "pass_rate_by_goal": "tested_goals"}
_SIDES = (("before", "after"), ("early", "late"), ("from", "to"))


def _parent(pointer: str) -> str:
    return pointer.rpartition("/")[0]


class _Lookup:
    def __init__(self, document: Document) -> None:
        self._document = document

    def at(self, pointer: str) -> Figure | None:
        with suppress(KeyError):
            return published_figure(self._document.figures, self._document.path, pointer)
        return None

    def counts(self, group: str, names: tuple[str, ...], *, outwards: bool = False) -> Iterator[Figure]:
        for name in names:
            pointers, around = [name if name.startswith("/") else f"{group}/{name}"], group
            while outwards and around and not name.startswith("/"):
                around = _parent(around)
                pointers.append(f"{around}/{name}")
            for found in map(self.at, pointers):
                if found is not None and type(found.value) is int:
                    yield found

    def ratio(self, group: str, key: str, side: str = "") -> list[Counted]:
        figure, (parts, wholes) = self.at(f"{group}/{key}"), _RATIOS[key]
        if figure is None or figure.value is None:
            return []
        # The shares in /without_suspects are the suspects' own, and its other counts are of everything else.
        parts = parts[1:] if (group, key) == ("/without_suspects", "share_of_passes") else parts
        for part in self.counts(group, parts):
            for whole in self.counts(group, wholes, outwards=True):
                is_other = whole.pointer != part.pointer and whole.value
                if is_other and math.isclose(part.value / whole.value, figure.value, rel_tol=1e-12):
                    return [Counted("share", key, part, whole, side)]
        return []

    def sides(self, group: str) -> list[Counted]:
        """Returns the two tallies that a difference or a test compares."""
        if group == "/without_suspects":
            return self.ratio("/totals", "pass_rate", "all") + self.ratio(group, "pass_rate", "without")
        return [
            one
            for pair in _SIDES
            for side in pair
            for one in self.ratio(f"{group}/{side}", "pass_rate", side)
        ]


def counts_behind(document: Document, pointer: str) -> list[Counted]:
    look, group, key = _Lookup(document), _parent(pointer), pointer.rpartition("/")[2]
    figure = published_figure(document.figures, document.path, pointer)
    if isinstance(figure.value, dict):
        untested = [one for one in look.counts(pointer, ("untested",)) if one.value]
        own = look.ratio(pointer, "pass_rate") or look.ratio(pointer, "share")
        return own + [Counted("count", "untested", one) for one in untested]
    if key in _RATIOS and (found := look.ratio(group, key)):
        return found
    if key == "rows" and (found := look.ratio(group, "share")):
        return found
    for whole in look.counts(group, (_WHOLE_OF_COUNT[key],)) if key in _WHOLE_OF_COUNT else ():
        return [Counted("share", key, figure, whole)]
    if key.startswith(("points", "p_value", "share_of_")) and (found := look.sides(group)):
        return found
    if figure.shape.unit is Unit.COUNT and (key.endswith("rows") or key in ("stopped", "finished", "ended")):
        return [Counted("count", "rows", figure)]
    mean = _MEAN_OVER.get(key.removesuffix("_low").removesuffix("_high"))
    means = [Counted("mean", mean, one) for one in look.counts(group, (mean,))] if mean else []
    names = ("tested",) if mean else ("count",) if "/measures/" in pointer else ("affected_rows", "rows")
    return means + [Counted("among", "rows", one) for one in look.counts(group, names)][:1]


def runs_compared(pointer: str) -> dict[str, list[str]]:
    """Returns the explorer's filters for a comparison's runs, since none picks just their shared cells."""
    match tokens_of(pointer):
        case ["study", "common" | "common_to_latest", "by_run", run, *_]:
            return {"run": [run]}
        case ["study", "comparisons", before, after, *rest]:
            filters = {}
            match rest:
                case ["by_agent", agent, *rest]:
                    filters["agent"] = [agent]
                case ["by_field", field, value, *rest]:
                    filters[f"by.{field}"] = [value]
            sides = {"before": [before], "after": [after]}
            return {"run": sides.get(rest[0] if rest else "", [before, after]), **filters}
    return {}
