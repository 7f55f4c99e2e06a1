"""Starts the branch that holds a project's ledger, for `init --branch`."""

import glob
import tempfile
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.ledger.segments import find_segments, matches
from ledgerpress.project.ledger_branch import LedgerBranch
from ledgerpress.scaffold.surroundings import Surroundings
from ledgerpress.settings.values import Settings
from ledgerpress.system.git import GitError, git_answer, run_git, write_commit


def refuse_unusable_branch(place: Surroundings, settings: Settings) -> None:
    """Runs before anything is written. A new project may not take over a branch that has another use."""
    if not place.has_git:
        raise InputError("A branch for the ledger needs git, which is not on PATH. Install it.")
    LedgerBranch(place.folder, settings)
    if settings.source:
        return
    taken = place.ask("for-each-ref", f"refs/heads/{settings.branch}", f"refs/remotes/*/{settings.branch}")
    current = place.ask("symbolic-ref", "--short", "HEAD")
    if taken or settings.branch in (current, "main", "master"):
        raise InputError(
            f"The branch {settings.branch} has another use. Give --branch a new name, such as evidence: it "
            "will hold the ledger and nothing else."
        )


def tracked_segments(place: Surroundings, settings: Settings) -> list[str]:
    """Returns the ledger's files that git still tracks here, from the project's folder."""
    names = [path.relative_to(place.folder).as_posix() for path in _segments(place, settings)]
    return [name for name in names if git_answer(place.folder, "ls-files", "--", f":(literal){name}")]


def _segments(place: Surroundings, settings: Settings) -> list[Path]:
    return find_segments([name for name in settings.ledger if matches(name, place.folder)], place.folder)


def start_branch(place: Surroundings, settings: Settings) -> bool:
    """Commits the ledger as it stands to a new local branch. Returns False if the branch exists."""
    branch = LedgerBranch(place.folder, settings)
    if branch.tip():
        return False
    files = {path.relative_to(place.folder).as_posix(): path for path in _segments(place, settings)}
    with tempfile.TemporaryDirectory(prefix="ledgerpress-") as scratch:
        if not files and not glob.has_magic(branch.patterns[0]):
            files[branch.patterns[0]] = Path(scratch, "empty")
            files[branch.patterns[0]].touch()
        try:
            commit = write_commit(place.folder, None, files, "Start the ledger")
            run_git(place.folder, "update-ref", f"refs/heads/{branch.name}", commit, "")
        except GitError as error:
            raise InputError(f"Cannot start the branch {branch.name}. Git says: {error}") from None
    return True
