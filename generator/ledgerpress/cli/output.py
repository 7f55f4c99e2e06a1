"""Printing. Results go to stdout; progress, warnings and errors to stderr."""

import re
import sys

import click

# A CI runner obeys "::" at the start of a line and "##[" anywhere, whoever printed them.
_RUNNER_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)


def say(text: str, *, err: bool = False) -> None:
    """Prints text with its control characters made visible, and in a form that no CI runner obeys."""
    from ledgerpress.model.display import visible

    inert = _RUNNER_COMMAND.sub(lambda match: match[0] + "\\", visible(text))
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(inert.encode(encoding, "backslashreplace").decode(encoding), err=err)


def say_json(text: str) -> None:
    """Prints JSON as bytes, so that Windows adds no CR and the output equals the published file."""
    click.echo(text.encode(), nl=False)
