"""The command that gets a job's results into the ledger on a remote branch."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ledgerpress.cli.importing import importing_options
from ledgerpress.cli.output import say

if TYPE_CHECKING:
    from ledgerpress.convert.conversion import Options


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--remote", default="origin", show_default=True, metavar="NAME", help="The remote to push to.")
@click.option(
    "--branch",
    metavar="NAME",
    help="The branch to push to. By default, the setting 'branch', or else the remote's default branch.",
)
@click.option("--default-agent", metavar="NAME", help="The agent, if the files name none.")
@importing_options
def submit(
    files: tuple[str, ...],
    remote: str,
    branch: str | None,
    default_agent: str | None,
    ledger: Path | None,
    options: "Options",
    again: bool,
    dry_run: bool,
) -> None:
    """Import results onto the newest ledger of a remote branch, commit and push.

    FILE is as for 'import'. Any number of jobs may submit at once, and your checkout is left alone. In CI, a
    missing FILE leaves a failed row, and a pull request only gets a summary. With no FILE, it pushes what you
    have added to a ledger that has a branch of its own.

    \b
    Example:
      ledgerpress submit results.xml --agent linux
    """
    from ledgerpress.append.submit.submitting import Submission, SubmitOptions
    from ledgerpress.cli.listener import TerminalListener

    listener = TerminalListener()

    def preview(published: Sequence[Path], lines: Sequence[bytes]) -> None:
        from ledgerpress.check.proposal import review_proposal

        for text in review_proposal(published, lines, listener):
            say(text)

    chosen = SubmitOptions(remote, branch, ledger, default_agent, again, dry_run)
    Submission(chosen, say, listener).run(files, options, preview)


COMMANDS: list[click.Command] = [submit]
