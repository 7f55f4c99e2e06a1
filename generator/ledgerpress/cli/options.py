"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]

FILE = click.Path(dir_okay=False, path_type=Path)


def pairs(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """Reads the values of a repeatable NAME=VALUE option into a dictionary."""
    found: dict[str, str] = {}
    for value in values:
        name, equals, meaning = value.partition("=")
        if not (name and equals and meaning):
            raise click.BadParameter(f"write {parameter.metavar}, not {value!r}.")
        if found.setdefault(name, meaning) != meaning:
            raise click.BadParameter(f"{name!r} is given twice, with different values. Keep one.")
    return found


field_option = click.option(
    "--field",
    "fields",
    multiple=True,
    callback=pairs,
    metavar="NAME=PATH",
    help="Read a field from a dotted path, such as agent=config.model. 'a|b' takes the first with a value.",
)
verdict_option = click.option(
    "--verdict",
    "verdicts",
    multiple=True,
    callback=pairs,
    metavar="WORD=pass|fail|untested",
    help="Say what a verdict word means, such as keep=pass.",
)
current_option = click.option(
    "--current",
    metavar="RULE",
    help="Say which of an agent's rows are current: latest (the default), all, '14 days' or '5 runs'.",
)
strict_option = click.option("--strict", is_flag=True, help="Exit 1 if any line is unreadable.")


def reads_project(command: Command) -> Command:
    """Adds --field, --verdict and --current, and hands them to the command as its `source`."""

    @field_option
    @verdict_option
    @current_option
    @wraps(command)
    def with_source(
        fields: dict[str, str],
        verdicts: dict[str, str],
        current: str | None,
        ledger: tuple[str, ...] = (),
        **rest: Any,
    ) -> None:
        from ledgerpress.project.opening import Source

        command(source=Source(Path(), ledger, fields, verdicts, current), **rest)

    return with_source


def reads_rows(command: Command) -> Command:
    """Like `reads_project`, and adds [LEDGER]..., which is read in place of the project's own ledger."""
    return click.argument("ledger", nargs=-1)(reads_project(command))
