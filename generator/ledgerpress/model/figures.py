"""The figures of a ledger, as published in figures.json."""

import copy
import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from ledgerpress.model.pointer import resolve
from ledgerpress.model.tally import Tally

FORMAT = 1
OTHER = "other"
"""The id under which the long tail of signatures or first lines is folded."""
MOST_NAMED = 10_000
"""The most goals, agents, runs, or findings of a kind, that figures list by name."""

Json = dict[str, Any]

_LEVELS_LAID_OUT = 3
_spaced = json.JSONEncoder(allow_nan=False, check_circular=False).encode
_compact = json.JSONEncoder(allow_nan=False, check_circular=False, separators=(",", ":")).encode


def tally_figures(tally: Tally) -> Json:
    return {
        "rows": tally.rows,
        "passed": tally.passed,
        "failed": tally.failed,
        "untested": tally.untested,
        "tested": tally.tested,
        "pass_rate": tally.pass_rate,
        "pass_rate_all": tally.pass_rate_all,
    }


TALLY_KEYS = tuple(tally_figures(Tally()))


def counted_figures(counts: Iterable[Sequence[int]]) -> list[Json]:
    """`tally_figures` for each of many lines of passed, failed and untested rows."""
    return [_figures_of_counts(*line).copy() for line in counts]


@lru_cache(4096)
def _figures_of_counts(passed: int, failed: int, untested: int) -> Json:
    return tally_figures(Tally(passed, failed, untested))


def tally_of(figures: Json) -> Tally:
    return Tally(figures["passed"], figures["failed"], figures["untested"])


def figures_json(document: Json) -> str:
    """ASCII only, so a lone surrogate survives and no control character reaches a terminal."""
    # Printed in CI, "##[" would act as a runner command. It can only occur within a string.
    return _laid_out(document, "\n").replace("##[", "##\\u005b") + "\n"


def _laid_out(value: Any, margin: str) -> str:
    """A group of plain values takes one line, and so does a deep one, such as a goal's tasks."""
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

    def __init__(self, document: Json) -> None:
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
        """The goals that never fail, the one that moves the headline most first."""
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
