"""Questions to git that may have no answer: there may be no git, no repository or no such commit."""

import os
import subprocess
from pathlib import Path


def git_answer(folder: Path, *args: str) -> str | None:
    """What git printed, less its last newline, or None if it failed."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *args], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
        )
    except (OSError, ValueError):
        return None
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def first_parents(folder: Path, revision: str) -> list[str]:
    """The commit that `revision` names, its first parent, and so on."""
    listed = git_answer(
        folder, "rev-list", "--first-parent", "--end-of-options", f"{revision}^{{commit}}", "--"
    )
    return (listed or "").split()


def commits_up_to(folder: Path, revision: str) -> set[str] | None:
    """The commit that `revision` names and all its ancestors."""
    listed = git_answer(folder, "rev-list", "--end-of-options", f"{revision}^{{commit}}", "--")
    return set(listed.split()) if listed else None
