"""The versions of a ledger that git holds. Nothing here writes to the repository."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ledgerpress.errors import InputError
from ledgerpress.ledger.segments import natural_order
from ledgerpress.model.rules import FieldMapping
from ledgerpress.settings.load import SETTINGS_FILES, past_settings
from ledgerpress.settings.values import Settings
from ledgerpress.system.git import GitError, NoGitError, run_git

_CHANGE = re.compile(rb"\n?:[0-7]+ ([0-7]+) [0-9a-f]+ ([0-9a-f]+) [A-Z]")
_AMENDMENTS = "content/amendments/[0-9]*.json"
# The user's own git settings must not change what is listed.
_LOG = (
    *("-c", "log.showRoot=true", "-c", "log.follow=false", "-c", "log.diffMerges=first-parent", "log"),
    *("--first-parent", "-m", "--reverse", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative"),
    *("--no-show-signature", "--no-color", "--no-notes", "--format=%H"),
)


class Blob(NamedTuple):
    oid: str
    size: int


@dataclass(frozen=True)
class Version:
    """The ledger at a commit that changed it."""

    commit: str
    segments: tuple[Blob, ...]
    mappings: tuple[FieldMapping, ...]
    """The mapping in the commit's own settings, then each mapping that was committed later."""
    amendments: int
    """The number of amendments that had been committed by then."""


class Repository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.first_amendments: dict[str, str] = {}
        """`versions` fills this with each amendment's first blob, by its path in the project."""

    def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        try:
            return run_git(self._folder, *args, stdin=stdin)
        except NoGitError as error:
            raise InputError(f'{error} Install it, or remove history = "git" from the settings.') from None
        except GitError as error:
            raise InputError(
                f"History comes from git, which says: {error}\n"
                "Run this in the ledger's repository ('git init' makes one), or remove history = \"git\"."
            ) from None

    def read(self, oid: str) -> bytes:
        return self._git("cat-file", "blob", oid)

    def commit_of(self, segments: Sequence[Path]) -> str | None:
        """Returns the last commit that changed these files, or None if they have uncommitted changes."""
        paths = [f":(literal){path.resolve()}" for path in segments]
        try:
            if self._git("status", "--porcelain", "--ignored", "--untracked-files=all", "--", *paths):
                return None
            return (
                self._git("rev-list", "-1", "--first-parent", "HEAD", "--", *paths).decode().strip() or None
            )
        except InputError:
            return None

    def versions(self, today: Settings, tip: str = "HEAD") -> list[Version]:
        """Returns the versions, oldest first. Each commit's own settings say where its ledger is."""
        shallow, prefix = os.fsdecode(
            self._git("rev-parse", "--is-shallow-repository", "--show-prefix")
        ).split("\n")[:2]
        if shallow == "true":
            raise InputError(
                "This is a shallow clone, so most of the ledger's history is missing. In GitHub Actions, set "
                "'fetch-depth: 0' on the checkout step. Elsewhere, run 'git fetch --unshallow'."
            )
        if not self._git("rev-list", "-1", "--ignore-missing", tip, "--"):
            return []
        settings_paths = [prefix + name for name in SETTINGS_FILES]
        settings_at = self._settings_by_commit(tip, settings_paths)
        patterns = {
            pattern: self._from_top(prefix, pattern)
            for settings in (today, *settings_at.values())
            for pattern in settings.ledger
        }
        for pattern in today.ledger:
            if patterns[pattern].startswith("../"):
                raise InputError(
                    f'{pattern} is outside the repository. Move it in, or remove history = "git".'
                )
        inside = [pattern for pattern in patterns.values() if not pattern.startswith("../")]
        # Commits from before there were settings are read as the first settings say.
        settings, files = next(iter(settings_at.values()), today), dict[str, str]()
        mappings = [settings.rules.mapping]
        found: list[tuple[str, list[str], int, int]] = []
        amendments = prefix + _AMENDMENTS
        for commit, changes in self._changes(tip, [*settings_paths, amendments, *inside]):
            settings = settings_at.get(commit, settings)
            if settings.rules.mapping != mappings[-1]:
                mappings.append(settings.rules.mapping)
            files = {path: oid for path, oid in (files | changes).items() if oid.strip("0")}
            for path in _matching(amendments, files):
                self.first_amendments.setdefault(path.removeprefix(prefix), files[path])
            oids = [
                files[path] for pattern in settings.ledger for path in _matching(patterns[pattern], files)
            ]
            if oids and (not found or oids != found[-1][1]):
                found.append((commit, oids, len(mappings) - 1, len(self.first_amendments)))
        blobs = self._sized({oid for _, oids, _, _ in found for oid in oids})
        return [
            Version(commit, tuple(blobs[oid] for oid in oids), tuple(mappings[own:]), declared)
            for commit, oids, own, declared in found
            # The empty ledger that `init` writes is no snapshot.
            if any(blobs[oid].size for oid in oids)
        ]

    def _from_top(self, prefix: str, pattern: str) -> str:
        if Path(pattern).is_absolute():
            pattern = os.path.relpath(pattern, self._folder.resolve())
        return posixpath.normpath(prefix + pattern.replace(os.sep, "/"))

    def _changes(self, tip: str, patterns: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
        """Yields each first-parent commit that touched these paths, with their blobs (zeros if deleted)."""
        specs = [f":(top,{kind}){pattern}" for pattern in patterns for kind in ("glob", "literal")]
        tokens = iter(self._git(*_LOG, tip, "--", *specs).split(b"\0"))
        commit, changes = "", dict[str, str]()
        for token in tokens:
            if change := _CHANGE.fullmatch(token):
                path = os.fsdecode(next(tokens))
                if change[1] == b"120000" and not path.endswith(SETTINGS_FILES):
                    raise InputError(
                        f"{path} is a symbolic link in {commit[:12]}. Name its target as the ledger."
                    )
                changes[path] = change[2].decode()
            elif token.strip():
                if commit:
                    yield commit, changes
                commit, changes = token.strip().decode(), {}
        if commit:
            yield commit, changes

    def _settings_by_commit(self, tip: str, paths: Sequence[str]) -> dict[str, Settings]:
        found = {}
        for commit, changes in self._changes(tip, paths):
            for path in paths:
                oid = changes.get(path, "")
                if oid.strip("0") and (settings := past_settings(Path(path), self.read(oid))):
                    found[commit] = settings
                    break
        return found

    def _sized(self, oids: set[str]) -> dict[str, Blob]:
        listing = self._git("cat-file", "--batch-check", stdin="".join(f"{oid}\n" for oid in oids).encode())
        described = [line.split() for line in listing.decode().splitlines()]
        if any(words[1] != "blob" for words in described):
            raise InputError("This clone lacks old versions of the ledger. Clone it again, in full.")
        return {oid: Blob(oid, int(size)) for oid, _, size in described}


def _matching(pattern: str, files: dict[str, str]) -> list[str]:
    if pattern in files:
        return [pattern]
    return sorted((path for path in files if _fits(pattern.split("/"), path.split("/"))), key=natural_order)


def _fits(pattern: list[str], path: list[str]) -> bool:
    """Matches as `glob` does on disk: `*` stays within a folder and skips dot-files, and `**` goes down."""
    if not pattern or not path:
        return not pattern and not path
    hidden = path[0].startswith(".") and not pattern[0].startswith(".")
    if pattern[0] == "**":
        return _fits(pattern[1:], path) or (not hidden and _fits(pattern, path[1:]))
    return not hidden and fnmatchcase(path[0], pattern[0]) and _fits(pattern[1:], path[1:])
