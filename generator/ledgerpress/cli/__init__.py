"""The command line: options in, one call, exit code out. Commands import what they need when they run."""

from ledgerpress.cli import auditing, history, importing, publishing, recording, setup, studies
from ledgerpress.cli.group import main

for _module in (setup, publishing, history, studies, recording, importing, auditing):
    for _command in _module.COMMANDS:
        main.add_command(_command)

__all__ = ["main"]
