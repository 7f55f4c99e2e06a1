"""The command line: options in, one call, exit code out. Commands import what they need when they run."""

from ledgerpress.cli.group import main
from ledgerpress.cli.publishing import build, render, report, serve

for _command in (build, render, report, serve):
    main.add_command(_command)

__all__ = ["main"]
