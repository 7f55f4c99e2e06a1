"""The command line. Each command reads its options, makes one call and sets the exit code.

A command imports what it needs inside its function, so that `record` and `--help` start quickly.
"""

import os
from typing import Any

import click

from ledgerpress.cli import auditing, history, importing, publishing, recording, setup, submitting
from ledgerpress.cli.output import say
from ledgerpress.errors import LedgerpressError
from ledgerpress.system.memory import NOT_ENOUGH_MEMORY, names_memory
from ledgerpress.version import __version__

# The exit code that shells give for Ctrl+C.
_INTERRUPTED = 130


class _Commands(click.Group):
    """Turns our errors, Ctrl+C and a lack of memory into a message and an exit code."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Click would expand a glob itself on Windows, in an order that is not the segments' natural one.
        return super().main(*args, windows_expand_args=False, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LedgerpressError as error:
            say(f"Error: {NOT_ENOUGH_MEMORY if names_memory(error.__context__) else error}", err=True)
            ctx.exit(error.exit_code)
        except KeyboardInterrupt:
            # Click would exit 1, which says that the evidence failed a check.
            say("\nInterrupted.", err=True)
            ctx.exit(_INTERRUPTED)
        except MemoryError:
            pass
        # This is said outside the handler, because the error's traceback still holds the memory there.
        say(f"Error: {NOT_ENOUGH_MEMORY}", err=True)
        raise click.exceptions.Exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ledgerpress", message="%(prog)s %(version)s")
@click.option(
    "-C",
    "folder",
    type=click.Path(exists=True, file_okay=False),
    metavar="DIR",
    help="Work as if started in DIR.",
)
def main(folder: str | None) -> None:
    """Publish a ledger of check results as a site whose every figure can be recomputed.

    \b
    Example:
      ledgerpress build ledger.jsonl --out site

    Exits with 0 when all is well, 1 when the evidence failed a check, and 2 on bad usage or unreadable input.
    """
    if folder:
        os.chdir(folder)


for _module in (setup, publishing, history, recording, importing, submitting, auditing):
    for _command in _module.COMMANDS:
        main.add_command(_command)
