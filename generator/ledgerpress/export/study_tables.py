from collections.abc import Iterator

from ledgerpress.export.csv_text import Table
from ledgerpress.model.figures import Json


def study_tables(figures: Json) -> Iterator[Table]:
    yield from ()
