"""Says how to mend a ledger that no longer starts with one of its snapshots.

An amendment stays on the site for good, so it is advised only where published lines may have been meant to
change. Anything that is not published yet is mended with git.
"""

from typing import NamedTuple

from ledgerpress.history.git_versions import Version
from ledgerpress.history.timeline import Timeline
from ledgerpress.ledger.segments import Places
from ledgerpress.system.git import commits_up_to, git_answer, published_ref

_AMEND = '  ledgerpress snapshot --amend "what changed, and why"'
_DECLARE = ["If it was meant, declare it, which the site shows for good:", _AMEND]
_UNDO_OR_DECLARE = ["If that was a mistake and is not committed, undo it.", *_DECLARE]
_RESOLVE = "  ledgerpress resolve"


class Advice(NamedTuple):
    lines: list[str]
    touches_published: bool = True
    """False if every line that changed is in a commit that is not published yet."""


def unresolved_conflict(timeline: Timeline) -> str | None:
    """Returns a message if git has stopped at a conflict in the ledger."""
    project = timeline.project
    paths = [f":(literal){path.resolve()}" for path in project.segments]
    if not git_answer(project.folder, "ls-files", "--unmerged", "--", *paths):
        return None
    return f"The ledger has a merge conflict. To keep both sides, published lines first:\n{_RESOLVE}"


def advice(timeline: Timeline, changed_line: int | None, *, is_only_moved: bool) -> Advice:
    """`changed_line` is the first line that differs, and `is_only_moved` means that no line is gone."""
    project, git = timeline.project, timeline.git
    if git is None or project.settings.history != "git" or timeline.broken[0].recounted:
        return Advice(_UNDO_OR_DECLARE)
    if project.settings.branch:
        own_copy = f"To drop a change to your copy of the branch {project.settings.branch}, delete the file."
        return Advice([own_copy, *_DECLARE])
    versions = [git.version_of(fault.record) for fault in timeline.broken]
    culprit = git.first_to_break(versions[0]) if versions[0] else None
    branch = published_ref(project.folder)
    published = _published_commits(timeline, branch)

    def is_unpublished(version: Version | None) -> bool:
        return version is not None and published is not None and version.commit not in published

    is_own = all(map(is_unpublished, versions)) and not timeline.has_broken_files
    if is_only_moved and changed_line and (grown := _earlier_segment(timeline, changed_line)):
        return Advice(grown)
    if culprit and len(culprit.parents) > 1:
        is_pushed = not is_unpublished(culprit) and not (branch or "").startswith("refs/heads/")
        return Advice(_DECLARE_MERGE if is_pushed else _merge_again(timeline, culprit), not is_own)
    if is_own and versions[0]:
        return Advice(_squash(timeline, branch, git.oldest(versions)), touches_published=False)
    if all(version and not version.is_after_setup for version in versions):
        return Advice([*_BEFORE_SETUP, _AMEND])
    if culprit:
        undo = [
            "If that was a mistake, undo it. No site was built from it:",
            f"  git revert {culprit.commit[:12]}",
        ]
        meant = ["To change published lines on purpose, see 'ledgerpress snapshot --help'."]
        return Advice([*undo, *(meant if is_unpublished(culprit) else _DECLARE)])
    return Advice(_UNDO_OR_DECLARE)


_DECLARE_MERGE = [
    "A merge that is already pushed did that. Declare it, which the site shows for good:",
    _AMEND,
]
_BEFORE_SETUP = [
    'That commit is from before the project was set up. If it was never published, add history_from = "init"',
    "to the settings. Otherwise declare the change, which the site shows for good:",
]


def _published_commits(timeline: Timeline, branch: str | None) -> set[str] | None:
    """Returns None where there is no telling which commits are published."""
    folder = timeline.project.folder
    if branch:
        return commits_up_to(folder, branch)
    is_never_pushed = git_answer(folder, "remote") and not git_answer(folder, "for-each-ref", "refs/remotes")
    return set() if is_never_pushed else None


def _earlier_segment(timeline: Timeline, line: int) -> list[str] | None:
    segments = timeline.project.segments
    segment, own_line = Places(segments).of(line)
    version = timeline.git and timeline.git.version_of(timeline.broken[0].record)
    if segment == segments[-1] or not version or len(version.segments) < 2:
        return None
    return [
        f"{segment} has new lines from its line {own_line}, but only the last segment may grow. Move them to "
        f"the end of {segments[-1]}, and commit that.",
        "Jobs need no segment of their own. Any number can add their results at once, each with:",
        "  ledgerpress submit FILE",
    ]


def _merge_again(timeline: Timeline, merge: Version) -> list[str]:
    folder = timeline.project.folder
    head = git_answer(folder, "rev-parse", "HEAD") or ""
    later = [f"  git cherry-pick {merge.commit[:12]}..{head[:12]}"] if head != merge.commit else []
    return [
        f"The merge {merge.commit[:12]} must keep every line of both sides, with the published lines first. "
        "Make it again:",
        f"  git reset --keep {merge.parents[0][:12]}",
        f"  git merge --no-commit {merge.parents[1][:12]}",
        _RESOLVE,
        "  git commit --no-edit",
        *later,
    ]


def _squash(timeline: Timeline, branch: str | None, oldest: Version) -> list[str]:
    base = git_answer(timeline.project.folder, "merge-base", "HEAD", branch) if branch else None
    base = base or next(iter(oldest.parents), None)
    return [
        "No published line has changed. Join your unpublished commits into one, so that only the "
        "ledger as it stands becomes a snapshot:",
        f"  git reset --soft {base[:12]}" if base else "  git update-ref -d HEAD",
        '  git commit --all --message "Add results"',
    ]
