"""The things to know, worded for the files that programs read. They hold no text from the ledger."""

from ledgerpress.model.display import count
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.story import Thing


def counted(number: int, noun: str) -> str:
    return f"{count(number)} {noun}{'' if number == 1 else 's'}"


def _left_out(figures: FiguresDocument) -> str:
    gone = figures["left_out"]
    rate = f"{count(gone['passed'])} of {counted(gone['tested'], 'row')} had passed"
    return f"The latest results leave out {counted(gone['tasks'], 'task')}, where {rate}."


def _finding(code: str, figures: FiguresDocument) -> str:
    summary = figures["finding_kinds"][code]
    rows, goals = counted(summary["affected_rows"], "row"), counted(summary["findings"], "goal")
    return {
        "never-fails": f"The check may be unable to fail in {goals}, with {rows}.",
        "control-passed": f"The check passed known-bad input in {goals}, with {rows}.",
        "passed-with-error": f"In {rows} that passed, the output says that the check did not run.",
    }.get(code, f"The audit's finding {code} concerns {rows}.")


def in_brief(thing: Thing, figures: FiguresDocument) -> str:
    return _left_out(figures) if thing.kind == "left-out" else _finding(thing.key, figures)
