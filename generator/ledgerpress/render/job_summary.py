"""The summary of a check that GitHub Actions shows on a run's page."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from ledgerpress.model.display import shortened
from ledgerpress.model.figures import Json
from ledgerpress.model.published.diff import Diff
from ledgerpress.render.environment import new_environment
from ledgerpress.render.escaping import literal, literal_block
from ledgerpress.render.figure import Figure, published_figure, unpublished_figure
from ledgerpress.render.links import code

# GitHub drops a summary of over 1 MiB, so every list and text in one is cut short.
_NAME_CHARACTERS = 120
_ERROR_CHARACTERS = 20_000


def _finalize(value: Any) -> Markup:
    return value if isinstance(value, Markup) else literal(str(value))


def _name(text: Figure | str) -> Markup:
    return code(shortened(str(text), _NAME_CHARACTERS))


def job_summary(figures: Json | None, diff: Json | None, gates: Sequence[str], errors: Sequence[str]) -> str:
    environment = new_environment(_finalize, autoescape=True)
    environment.globals.update(f=figures and published_figure(figures), goal_link=_name, code=_name)
    return environment.get_template("terminal/job_summary.md").render(
        diff=diff and unpublished_figure(diff, Diff),
        gates=[literal_block(gate) for gate in gates],
        errors=[literal_block(shortened(error, _ERROR_CHARACTERS)) for error in errors],
    )
