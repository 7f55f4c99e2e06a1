"""Commands about runs."""

from typing import TYPE_CHECKING

import click

from ledgerpress.cli.options import reads_rows
from ledgerpress.cli.output import say, say_json

if TYPE_CHECKING:
    from ledgerpress.project.opening import Source


@click.command()
@click.argument("run_a")
@click.argument("run_b")
@reads_rows
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON, naming every cell.")
def compare(source: "Source", run_a: str, run_b: str, as_json: bool) -> None:
    """Compare two runs on the cells that both tested.

    A cell is one agent on one task of one goal. It is gained if it did better in RUN_B than in RUN_A.
    LEDGER is as for 'build'. Without it, the project's own ledger is read.

    \b
    Example:
      ledgerpress compare baseline rerun-1 results.jsonl
    """
    from ledgerpress.cli.listener import TerminalListener
    from ledgerpress.figures.study.comparison import CELLS_LISTED, compare_runs
    from ledgerpress.model.figures import figures_json
    from ledgerpress.project.evidence import gather

    evidence = gather(source.open(), TerminalListener(), strict=False)
    comparison = compare_runs(evidence.scan, run_a, run_b, None if as_json else CELLS_LISTED)
    if as_json:
        say_json(figures_json(comparison))
    else:
        from ledgerpress.model.published.study import RunComparison
        from ledgerpress.render.figure import unpublished_figure
        from ledgerpress.render.terminal import terminal_text

        say(terminal_text("compare", evidence.figures, c=unpublished_figure(comparison, RunComparison)))


COMMANDS = [compare]
