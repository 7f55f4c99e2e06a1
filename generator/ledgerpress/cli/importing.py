"""The command that brings other tools' results into a ledger."""

from pathlib import Path
from typing import Literal

import click

from ledgerpress.cli.options import field_option, verdict_option
from ledgerpress.cli.output import say


def _not_empty(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not value.strip():
        raise click.BadParameter("it is empty. Give a name, or leave the option out.")
    return value


@click.command("import")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--ledger",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The ledger to append to. By default, the project's.",
)
@click.option("--goal", callback=_not_empty, metavar="NAME", help="Give every row this goal.")
@click.option("--agent", callback=_not_empty, metavar="NAME", help="Give every row this agent.")
@click.option("--run", callback=_not_empty, metavar="NAME", help="Put every row in this run.")
@field_option
@verdict_option
@click.option(
    "--rows",
    "row_keys",
    multiple=True,
    metavar="KEY",
    help="Where a JSON file keeps its results, if there are several such places. '.' is the whole file.",
)
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy"]),
    help="How to read a date such as 01/02/2026, where the file's other dates do not tell.",
)
@click.option("--keep-home-paths", is_flag=True, help="Leave user names in home paths as they are.")
@click.option(
    "--again", is_flag=True, help="Count every row as a new result, even if the ledger has its like."
)
@click.option("--dry-run", is_flag=True, help="Show the mapping and the first rows, and append nothing.")
def import_(
    files: tuple[str, ...],
    ledger: Path | None,
    fields: dict[str, str],
    verdicts: dict[str, str],
    row_keys: tuple[str, ...],
    date_order: Literal["dmy", "mdy"] | None,
    keep_home_paths: bool,
    again: bool,
    dry_run: bool,
    **names: str | None,
) -> None:
    """Append other tools' results to the ledger.

    FILE is a file, a folder, a glob in quotes, or - for standard input. The format is detected: JUnit XML,
    CTRF, Inspect, SWE-bench, Terminal-Bench, tau-bench, promptfoo, or your own JSON Lines, JSON, CSV or TSV.
    Rows that the ledger already has are left out. If any file cannot be read, nothing is appended.

    \b
    Example:
      ledgerpress import 'reports/*.xml' --agent linux --dry-run
    """
    from ledgerpress.append.importing import import_files
    from ledgerpress.convert.conversion import Options

    options = Options(
        names={name: value for name, value in sorted(names.items()) if value},
        row_keys=row_keys,
        date_order=date_order,
        keep_home_paths=keep_home_paths,
    )
    report = import_files(
        files, ledger, options, fields=fields, verdicts=verdicts, again=again, dry_run=dry_run
    )
    for warning in report.warnings:
        say(f"Warning: {warning}", err=True)
    say("\n".join(report.lines))


COMMANDS: list[click.Command] = [import_]
