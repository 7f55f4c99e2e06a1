"""Decides which of the ledger's commits bind it. Only what may have been published does.

- A merge that puts another parent's lines first, and keeps every line of its first parent, is followed to
  that other parent. This is what merging the published branch into one's own looks like.
- A commit that was once the published branch binds, even if a merge has taken it off the followed line.
- A commit that itself rewrote history could not be built, so it does not bind once the rewrite is undone.
- With `history_from = "init"`, a version that was overwritten before the project was set up does not bind.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ledgerpress.history.git_versions import Repository, Version
from ledgerpress.settings.values import Settings
from ledgerpress.system.git import commits_up_to, first_parents, git_answer, published_ref


class Lineage(NamedTuple):
    """The commits that lead to a ledger, and its versions among them, oldest first."""

    commits: set[str]
    versions: list[Version]


def lineage_of(
    repository: Repository, settings: Settings, tip: str, still_holds: Callable[[Version], bool]
) -> Lineage:
    """Follows first parents from `tip`, except at a merge that put another parent's lines first."""
    versions, commits = repository.versions(settings, tip), first_parents(repository.folder, tip)
    for at in reversed(range(1, len(versions))):
        merge = versions[at]
        if len(merge.parents) < 2 or still_holds(versions[at - 1]):
            continue
        merged = _lines(repository, merge)
        if _starts_with(merged, _lines(repository, versions[at - 1])):
            continue
        for parent in merge.parents[1:]:
            other = lineage_of(repository, settings, parent, still_holds)
            shared = {version.commit for version in other.versions}
            left = [v for v in versions[:at] if v.commit not in shared and v.amendments == merge.amendments]
            if (
                other.versions
                and _starts_with(merged, _lines(repository, other.versions[-1]))
                and all(Counter(_lines(repository, version)) <= Counter(merged) for version in left)
            ):
                earlier = [replace(v, mappings=(*v.mappings, *merge.mappings)) for v in other.versions]
                later = commits[: commits.index(merge.commit) + 1]
                return Lineage(other.commits.union(later), [*earlier, *versions[at:]])
    return Lineage(set(commits), versions)


def _lines(repository: Repository, version: Version) -> list[bytes]:
    return repository.lines_of(blob.oid for blob in version.segments)


def _starts_with(lines: Sequence[bytes], start: Sequence[bytes]) -> bool:
    return lines[: len(start)] == start


def displaced_commit(repository: Repository, followed: set[str], base: str | None) -> str | None:
    """Returns the newest published commit that HEAD has merged and that is off the followed line.

    `base` is the published branch as it was, if that is known. Otherwise git's log of that branch tells.
    """
    folder, branch = repository.folder, base or published_ref(repository.folder)
    if not branch:
        return None
    merged = commits_up_to(folder, "HEAD") or set()
    newest = next((commit for commit in first_parents(folder, branch) if commit in merged), None)
    if newest and newest not in followed:
        return newest
    tips = [] if base else (git_answer(folder, "rev-list", "--walk-reflogs", branch, "--") or "").split()
    for later, tip in pairwise(tips):
        if tip in merged and tip not in followed:
            # A commit that was taken back off the branch, as by 'git reset', was not meant to be published.
            return tip if git_answer(folder, "merge-base", "--is-ancestor", tip, later) is not None else None
    return None


Extends = Callable[[Version | None, Version], bool]
"""Whether the first version starts with all the lines of the second. None is the ledger as it stands."""


def overwritten_before_setup(versions: Sequence[Version], extends: Extends) -> list[Version]:
    """Returns the versions from before the project was set up that its first ledger did not start with."""
    first = next((version for version in versions if version.is_after_setup), None)
    return [version for version in versions if not version.is_after_setup and not extends(first, version)]


def never_built(versions: Sequence[Version], amendments: int, extends: Extends) -> list[Version]:
    """Returns the versions that rewrote history without an amendment, and that were undone afterwards."""
    undone: list[Version] = []
    refused: list[Version] = []
    built: Version | None = None
    for version in (*versions, None):
        declared = version.amendments if version else amendments
        if built is None or declared != built.amendments or (version and not version.is_after_setup):
            built, refused = version, []
        elif extends(version, built):
            built, undone, refused = version, undone + refused, []
        elif version:
            refused.append(version)
    return [version for version in undone if not extends(None, version)]
