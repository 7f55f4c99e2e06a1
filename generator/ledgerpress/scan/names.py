"""What the codes in a table of rows stand for."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ledgerpress.scan.codes import Codes
from ledgerpress.scan.messages import Messages, Signatures
from ledgerpress.scan.tasks import Tasks


class Names:
    """For each column of codes, the table that says what they stand for."""

    def __init__(self) -> None:
        self.texts: defaultdict[str, Codes[str]] = defaultdict(Codes)
        """By column, for every column whose codes stand for plain text."""
        self.goal, self.agent = self.texts["goal"], self.texts["agent"]
        self.run, self.stage = self.texts["run"], self.texts["stage"]
        self.task = Tasks(self.goal)
        self.first_line = Messages()
        self.signature = Signatures()

    def close(self) -> None:
        """Frees what is needed only while rows are being added."""
        self.first_line.close()
        self.signature.close()

    def _table(self, column: str) -> Any:
        return getattr(self, column) if column in ("task", "first_line", "signature") else self.texts[column]

    def size(self, column: str) -> int:
        """The length of an array that has a place for each of the column's codes, and for 0."""
        return len(self._table(column)) + 1

    def namer(self, column: str) -> Callable[[int], str]:
        """A function from a code to its name in the figures. A signature or first line is named by its id."""
        if column == "task":
            return self.task.name
        table: Messages | Codes[str] = self._table(column)
        return table.id if isinstance(table, Messages) else table.key
