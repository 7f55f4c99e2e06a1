"""Trying a site's rules in another process first, since a regular expression cannot be interrupted."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.model.figures import Json
from ledgerpress.model.rule_reading import rules_from_json
from ledgerpress.model.verdicts import Words
from ledgerpress.verify.raw_file import RawFile

PATIENCE_SECONDS = 20.0
_SLOWEST_BYTES_A_SECOND = 1_000_000
_HARMLESS_CHARACTERS = 5000


def _could_run_long(rules: Json) -> bool:
    causes = rules.get("own_causes")
    has_pattern = isinstance(causes, list) and any(isinstance(c, dict) and c.get("matches") for c in causes)
    return has_pattern or len(json.dumps(rules)) > _HARMLESS_CHARACTERS


def finishes(raw: RawFile, rules: Json, words: Words) -> bool:
    """Whether a scan under these rules ends in time. It takes as long again when it is repeated."""
    if not _could_run_long(rules):
        return True
    # -P, or the working folder, which may be the site's, could supply the modules.
    command = [sys.executable, "-P", "-m", __name__, str(raw.path), str(raw.most_lines)]
    seconds = PATIENCE_SECONDS + raw.path.stat().st_size / _SLOWEST_BYTES_A_SECOND
    try:
        request = json.dumps([rules, words]).encode()
        done = subprocess.run(command, input=request, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return False
    if done.returncode:
        problem = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"The site's rules could not be tried out: {problem or 'the process was killed'}.")
    return True


def _rehearse(path: str, lines: str) -> None:
    rules, words = json.load(sys.stdin.buffer)
    # The caller meets the same error, and reports it.
    with suppress(InputError):
        RawFile(Path(path), int(lines)).scan(rules_from_json(rules), words)


if __name__ == "__main__":
    _rehearse(*sys.argv[1:])
