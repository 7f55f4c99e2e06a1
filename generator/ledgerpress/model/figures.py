"""The figures of a ledger, as published in figures.json."""

import copy
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Final

from ledgerpress.model.pointer import resolve
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.tallies import Share, TallyFigures, VerdictCounts
from ledgerpress.model.tally import Tally, fraction

FORMAT: Final = 1
OTHER = "other"
"""The id under which the long tail of signatures or first lines is folded."""
MOST_NAMED = 10_000
"""The most goals, agents, runs, or findings of a kind, that figures list by name."""

Json = dict[str, Any]
"""A JSON object that is not one of our declared documents, or is not yet known to be one."""

_LEVELS_LAID_OUT = 3
_spaced = json.JSONEncoder(allow_nan=False, check_circular=False).encode
_compact = json.JSONEncoder(allow_nan=False, check_circular=False, separators=(",", ":")).encode


def verdict_counts(tally: Tally) -> VerdictCounts:
    return {
        "rows": tally.rows,
        "passed": tally.passed,
        "failed": tally.failed,
        "untested": tally.untested,
        "tested": tally.tested,
    }


def tally_figures(tally: Tally) -> TallyFigures:
    return {**verdict_counts(tally), "pass_rate": tally.pass_rate, "pass_rate_all": tally.pass_rate_all}


def counted_figures(counts: Iterable[Sequence[int]]) -> list[TallyFigures]:
    """Returns the figures of many tallies, each given as its passed, failed and untested rows."""
    return [_figures_of(*line).copy() for line in counts]


@lru_cache(maxsize=1024, typed=True)
def _figures_of(passed: int, failed: int, untested: int) -> TallyFigures:
    """Most tallies are small, so the same few recur."""
    return tally_figures(Tally(passed, failed, untested))


def tally_of(figures: VerdictCounts) -> Tally:
    return Tally(figures["passed"], figures["failed"], figures["untested"])


def share_figures(rows: int, failures: int) -> Share:
    return {"rows": rows, "share": fraction(rows, failures)}


def figures_json(document: Mapping[str, object]) -> str:
    """Returns a document's text. It is ASCII, so a lone surrogate survives and no control code is printed."""
    # Printed in CI, "##[" would act as a runner command. It can only occur within a string.
    return _laid_out(document, "\n").replace("##[", "##\\u005b") + "\n"


def _laid_out(value: Any, margin: str) -> str:
    """Writes a group on one line if it holds only plain values, or is deep, such as a goal's tasks."""
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if dict not in map(type, children):
        return _spaced(value)
    if len(margin) > _LEVELS_LAID_OUT:
        return _compact(value)
    inner = margin + " "
    if isinstance(value, list):
        return "[" + ",".join([inner + _laid_out(item, inner) for item in value]) + margin + "]"
    members = [f"{inner}{_spaced(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
    return "{" + ",".join(members) + margin + "}"


class Figures:
    """Every figure of a ledger. Index it with a JSON Pointer: `figures["/totals/pass_rate"]`."""

    def __init__(self, document: FiguresDocument) -> None:
        self._document = document

    def __getitem__(self, pointer: str) -> Any:
        return copy.deepcopy(resolve(self._document, pointer))

    @property
    def totals(self) -> Tally:
        return tally_of(self._document["totals"])

    @property
    def without_suspects(self) -> Tally:
        return tally_of(self._document["without_suspects"])

    @property
    def suspects(self) -> list[str]:
        """The goals that never fail, the gravest first."""
        return list(self._document["findings"].get("never-fails", ()))

    @property
    def goals(self) -> dict[str, Tally]:
        """Up to 10,000. The sum of any others is at /other_goals."""
        return {name: tally_of(goal) for name, goal in self._document["goals"].items()}

    @property
    def agents(self) -> dict[str, Tally]:
        """Up to 10,000. The sum of any others is at /other_agents."""
        return {name: tally_of(agent) for name, agent in self._document["agents"].items()}

    def to_json(self) -> str:
        """The text of figures.json."""
        return figures_json(self._document)
