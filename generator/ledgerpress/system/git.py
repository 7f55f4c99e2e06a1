"""The one place where git is launched."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ledgerpress.errors import InputError


class GitError(InputError):
    """Git failed, and the message is what it said."""


class NoGitError(GitError):
    """Git could not be started."""


def run_git(folder: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """Runs git in `folder` and returns what it printed. `env` adds to the environment."""
    command = ["git", "--no-optional-locks", "--no-replace-objects", *args]
    try:
        done = subprocess.run(
            command, cwd=folder, input=stdin, capture_output=True, env={**os.environ, **(env or {})}
        )
    except (OSError, ValueError):
        raise NoGitError("git is not on PATH.") from None
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip())
    return done.stdout


def git_answer(folder: Path, *args: str) -> str | None:
    """Returns what git printed, or None if there is no git, no repository or no such commit."""
    try:
        return os.fsdecode(run_git(folder, *args)).removesuffix("\n")
    except GitError:
        return None


def first_parents(folder: Path, revision: str) -> list[str]:
    """Returns the commit that `revision` names, its first parent, and so on."""
    listed = git_answer(
        folder, "rev-list", "--first-parent", "--end-of-options", f"{revision}^{{commit}}", "--"
    )
    return (listed or "").split()


def commits_up_to(folder: Path, revision: str) -> set[str] | None:
    """Returns the commit that `revision` names and all its ancestors, or None if there is no such commit."""
    listed = git_answer(folder, "rev-list", "--end-of-options", f"{revision}^{{commit}}", "--")
    return set(listed.split()) if listed else None
