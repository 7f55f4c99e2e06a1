"""The figures of a ledger, as published in figures.json."""

import copy
import json
from typing import Any

from ledgerpress.model.pointer import resolve
from ledgerpress.model.tally import Tally

FORMAT = 1
OTHER = "other"
"""The id under which the long tail of signatures or first lines is folded."""

Json = dict[str, Any]

_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode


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


def tally_of(figures: Json) -> Tally:
    return Tally(figures["passed"], figures["failed"], figures["untested"])


def figures_json(document: Json) -> str:
    """ASCII only, so a lone surrogate survives and no control character reaches a terminal."""
    # Printed in CI, "##[" would act as a runner command. It can only occur within a string.
    return _laid_out(document, "\n").replace("##[", "##\\u005b") + "\n"


def _laid_out(value: Any, margin: str) -> str:
    """A group of plain values takes one line, which keeps the file short and its diffs readable."""
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if dict not in map(type, children):
        return _encode(value)
    inner = margin + " "
    if isinstance(value, list):
        return "[" + ",".join(inner + _laid_out(item, inner) for item in value) + margin + "]"
    members = (f"{inner}{_encode(key)}: {_laid_out(item, inner)}" for key, item in value.items())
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
        return {name: tally_of(goal) for name, goal in self._document["goals"].items()}

    @property
    def agents(self) -> dict[str, Tally]:
        return {name: tally_of(agent) for name, agent in self._document["agents"].items()}

    def to_json(self) -> str:
        """The text of figures.json."""
        return figures_json(self._document)
