"""Writes reference.md from the commands' help and the settings that the code accepts."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from ledgerpress.cli import main
from ledgerpress.model.rules import THRESHOLDS, Thresholds
from ledgerpress.settings.load import TOP_LEVEL_KEYS
from ledgerpress.settings.values import Gates, Settings

TARGET = Path(__file__).with_name("reference.md")

# A key that the code accepts and this lacks is a KeyError.
MEANINGS = {
    "ledger": "a file, a glob or a list of [segments](ledger.md#segments)",
    "history": '`"git"` makes each commit of the ledger a [snapshot](snapshots.md)',
    "title": "the site's name",
    "description": "a sentence for the overview and search engines",
    "site_url": "where the site is published, for the feed, citations, `404.html` and `check`",
    "raw_file_url": "where the raw file is [hosted](publishing.md#hosting-the-raw-file-elsewhere), if not in "
    "the site",
    "synthetic": "marks every page as synthetic data",
    "fields": "a table of [where each field is read from](ledger.md#other-field-names-and-words)",
    "verdicts": "a table of verdict words, each `pass`, `fail` or `untested`",
    "thresholds": "a table: see below",
    "causes": "a list of [rules for failure causes](failures.md#add-your-own-rules)",
    "finding_notes": "a list of [public notes on findings](figures.md#findings)",
    "study": "a table of [how runs are compared](studies.md#settings)",
    "known_gaps": "sentences for the Method page, on what the ledger does not cover",
    "allowed_secrets": "fingerprints of [false alarms](secrets.md#false-alarms)",
    "gates": "a table of [results that fail `check`](publishing.md#gates): see below",
    "templates": "a folder of [your own templates](publishing.md#overriding-a-template)",
    **{f"thresholds.{name}": threshold.meaning for name, threshold in THRESHOLDS.items()},
    "gates.findings": "codes of the findings that fail",
    "gates.except_noted": "a finding with a public note passes",
    "gates.max_fall_points": "the most that the new rows' pass rate may fall",
    "gates.min_new_rows": "the fewest new rows on which a rate is judged",
}


def _settings() -> list[str]:
    defaults = asdict(Settings()) | asdict(Settings().about) | {"ledger": Settings.ledger[0], "gates": None}
    keys = {key: defaults.get(key) for key in TOP_LEVEL_KEYS}
    for name, table in (("thresholds", Thresholds().published()), ("gates", asdict(Gates()))):
        keys |= {f"{name}.{key}": value for key, value in table.items()}
    return [
        f"| `{key}` | {'' if default in (None, ()) else f'`{json.dumps(default)}`'} | {MEANINGS[key]} |"
        for key, default in keys.items()
    ]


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
