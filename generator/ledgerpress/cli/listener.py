"""Progress and warnings on stderr. This is apart from output.py, because `record` must not load a project."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from ledgerpress.cli.output import say
from ledgerpress.project.evidence import Listener

_LONG_WORK_BYTES = 4_000_000


class TerminalListener(Listener):
    @contextmanager
    def reading(self, total_bytes: int) -> Iterator[Callable[[int], None]]:
        hidden = total_bytes < _LONG_WORK_BYTES or not sys.stderr.isatty()
        bar = click.progressbar(
            length=total_bytes, label="Reading the ledger", file=sys.stderr, hidden=hidden
        )
        with bar:
            yield bar.update

    def stage(self, description: str) -> None:
        if sys.stderr.isatty():
            say(f"{description}...", err=True)

    def inform(self, message: str) -> None:
        say(message, err=True)

    def warn(self, message: str) -> None:
        say(f"Warning: {message}", err=True)


class PreviewListener(TerminalListener):
    def inform(self, message: str) -> None:
        """Nobody cites a preview, so advice on lasting links would only repeat at each rebuild."""
