"""A table to publish as CSV. Its columns, and their types, follow from the declared types of its figures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ledgerpress.model.published.tallies import TallyBesideSuspects, TallyFigures
from ledgerpress.model.shapes import shape_of

Cell = str | int | float | None
Record = Sequence[Cell]


class Field(NamedTuple):
    """One column."""

    name: str
    type: str = "string"
    """As a Table Schema names it."""
    path: tuple[str, ...] = ()
    """The keys that lead from a record's figures to this column's value."""
    default: Cell = None
    """The value where those keys lead nowhere."""


class Table(NamedTuple):
    name: str
    description: str
    fields: Sequence[Field]
    records: Iterable[Record]

    @property
    def columns(self) -> list[str]:
        return [field.name for field in self.fields]


def labels(*names: str) -> list[Field]:
    """Returns columns of text, such as those that name a record's goal and agent."""
    return [Field(name) for name in names]


def fields_of(declared: Any, *paths: str, named: str = "{}", default: Cell = None) -> list[Field]:
    """Returns a column for each path into a declared group of figures, or else for each plain value in it.

    A path is keys joined by "/". Its last key, put into `named`, is the name of the column.
    """
    group = shape_of(declared)
    fields = []
    for path in paths or [key for key, shape in group.fields.items() if not shape.is_group]:
        shape, keys = group.at(f"/{path}"), tuple(path.split("/"))
        if shape.json_type is None:
            raise KeyError(f"{group.name} declares no {path}")
        fields.append(
            Field(named.format(keys[-1]), "string" if shape.is_group else shape.json_type, keys, default)
        )
    return fields


TALLY = fields_of(TallyFigures)
WITHOUT_SUSPECTS = fields_of(
    TallyBesideSuspects,
    *(f"without_suspects/{key}" for key in ("passed", "failed", "pass_rate")),
    named="{}_without_suspects",
)


def _cell(figures: Any, field: Field) -> Cell:
    for key in field.path:
        if not figures or key not in figures:
            return field.default
        figures = figures[key]
    if isinstance(figures, bool):
        return "true" if figures else "false"
    cell: Cell = " ".join(map(str, figures)) if isinstance(figures, list) else figures
    return cell


def cells(figures: Mapping[str, object], fields: Iterable[Field]) -> list[Cell]:
    return [_cell(figures, field) for field in fields]


Entry = tuple[Record, Mapping[str, object]]
"""A record's labels, and the figures from which its other cells are taken."""


def figure_table(
    name: str, description: str, heading: Sequence[Field], fields: Sequence[Field], entries: Iterable[Entry]
) -> Table:
    """Returns a table with a record for each entry: its labels under `heading`, then its `fields`."""
    records = ([*own_labels, *cells(figures, fields)] for own_labels, figures in entries)
    return Table(name, description, [*heading, *fields], records)


def keyed_table(
    name: str,
    description: str,
    label: str,
    fields: Sequence[Field],
    groups: Mapping[Any, Mapping[str, object]],
) -> Table:
    """Returns a table with a record for each of the named groups."""
    entries = (([key], figures) for key, figures in groups.items())
    return figure_table(name, description, labels(label), fields, entries)
