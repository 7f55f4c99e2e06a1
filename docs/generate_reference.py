"""Writes reference.md from the commands' help and the settings that the code accepts."""

import json
from pathlib import Path

import click

from ledgerpress.cli import main
from ledgerpress.model.reading_options import ReadingOptions
from ledgerpress.model.rules import THRESHOLDS
from ledgerpress.model.table import settings_of
from ledgerpress.settings.load import TOP_LEVEL_SETTINGS
from ledgerpress.settings.values import Gates

TARGET = Path(__file__).with_name("reference.md")

MAPPING = [
    ("fields", None, "a table of [where each field is read from](ledger.md#other-field-names-and-words)"),
    ("verdicts", None, "a table of verdict words, each `pass`, `fail` or `untested`"),
]


def _settings() -> list[str]:
    entries = [(one.name, one.default, one.metadata["meaning"]) for one in TOP_LEVEL_SETTINGS] + MAPPING
    entries += [(f"thresholds.{name}", one.default, one.meaning) for name, one in THRESHOLDS.items()]
    entries += [(f"gates.{one.name}", one.default, one.metadata["meaning"]) for one in settings_of(Gates)]
    entries += [(f"reading.{one.name}", None, one.metadata["meaning"]) for one in settings_of(ReadingOptions)]
    return [f"| `{key}` | {_default(default)} | {meaning} |" for key, default, meaning in entries]


def _default(value: object) -> str:
    value = value[0] if isinstance(value, tuple) and len(value) == 1 else value
    return f"`{json.dumps(value)}`" if isinstance(value, str | int | float) else ""


def _help(command: click.Command, name: str) -> str:
    context = click.Context(command, info_name=name, terminal_width=100, **main.context_settings)
    return f"```text\n{command.get_help(context)}\n```"


def reference() -> str:
    parts = [
        "# Settings and commands",
        "<!-- Written by generate_reference.py. -->",
        "## Settings",
        "Settings live in `ledgerpress.toml`, or under `[tool.ledgerpress]` in `pyproject.toml`. All are "
        "optional,\nand an unknown key is an error. When a command names a ledger other than the project's "
        "own, the rules\napply to it, but not the title, labels, notes or snapshots.",
        "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *_settings()]),
        "## Commands",
        _help(main, "ledgerpress"),
    ]
    for name, command in sorted(main.commands.items()):
        parts += [f"### {name}", _help(command, f"ledgerpress {name}")]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    TARGET.write_bytes(reference().encode())
