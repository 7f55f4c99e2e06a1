"""Whether history already vouches for a line that `redact` has changed."""

import json
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ledgerpress.append.redact.redaction import Segment
from ledgerpress.append.target import own_segments
from ledgerpress.ledger.segments import read_chunks
from ledgerpress.settings.values import Settings


def needs_amendment(segments: Sequence[Segment], settings: Settings, folder: Path) -> bool:
    first_changes = {segment.path.resolve(): segment.changed[0] for segment in segments if segment.changed}
    frozen, lines_before = _frozen_lines(folder), 0
    for path in filter(Path.exists, own_segments(settings, folder)):
        line = first_changes.pop(path.resolve(), None)
        if line and (
            lines_before + line <= frozen or (settings.history == "git" and _is_committed(path, line))
        ):
            return True
        if not first_changes:
            break
        lines_before += sum(chunk.count(b"\n") for chunk in read_chunks(path))
    return False


def _frozen_lines(folder: Path) -> int:
    lines = [0]
    for pattern in ("content/snapshots/*.json", "content/amendments/*.json"):
        for path in folder.glob(pattern):
            # A damaged record is for `check` to report. It must not keep a secret in the ledger.
            with suppress(OSError, ValueError, KeyError, TypeError):
                if not path.name.endswith(".figures.json"):
                    lines.append(int(json.loads(path.read_bytes())["lines"]))
    return max(lines)


def _is_committed(path: Path, line: int) -> bool:
    command = ["git", "cat-file", "blob", f"HEAD:./{path.name}"]
    with (
        suppress(OSError),
        subprocess.Popen(command, cwd=path.parent, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as git,
    ):
        # A zipped segment takes no appends, so all of it is committed if any is.
        return any(n >= line or path.suffix == ".gz" for n, _ in enumerate(git.stdout or (), 1))
    return False
