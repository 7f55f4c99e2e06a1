from collections.abc import Iterable, Iterator

from ledgerpress.evidence.project import Project
from ledgerpress.model.entries import Line


def refusing_secrets(lines: Iterable[Line], project: Project) -> Iterator[Line]:
    yield from lines
