from collections.abc import Iterator
from typing import Any

from ledgerpress.model.figures import Json
from ledgerpress.render.figure import Figure


def study_pages(f: Figure) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each page's folder, its template and what that receives besides the globals."""
    yield "runs", "runs", {}


def study_example_lines(figures: Json) -> set[int]:
    return set()
