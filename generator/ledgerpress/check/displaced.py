"""A published commit that a merge took off the first-parent line, where no snapshot remembers it.

`git pull` makes such a merge: its first parent is the local branch, and its second the published one.
"""

from ledgerpress.errors import EvidenceError
from ledgerpress.history.git_versions import Repository
from ledgerpress.history.timeline import Timeline
from ledgerpress.system.git import commits_up_to, first_parents

_USUALLY_PUBLISHED = ("refs/remotes/origin/HEAD", "@{upstream}")


def refuse_if_displaced(timeline: Timeline, base: str | None) -> None:
    """Refuses a merge that lost published lines. `base` is the published commit, if that is known."""
    project = timeline.project
    if not (project.is_own_ledger and project.settings.history == "git"):
        return
    lines = (first_parents(project.folder, name) for name in ([base] if base else _USUALLY_PUBLISHED))
    if not (published := next(filter(None, lines), None)):
        return
    merged, own_line = (
        commits_up_to(project.folder, "HEAD") or set(),
        set(first_parents(project.folder, "HEAD")),
    )
    tip = next((commit for commit in published if commit in merged), None)
    if tip is None or tip in own_line:
        return
    repository = Repository(project.folder)
    for version in repository.versions(project.settings, tip)[-1:]:
        is_judged = version.commit in own_line or version.amendments < len(timeline.amendments)
        if not is_judged and timeline.today.size_of_prefix(version.segments, repository.read) is None:
            raise EvidenceError(
                f"History was rewritten: the ledger of published commit {version.commit[:12]} is no longer "
                "the start of the ledger. A merge, such as 'git pull' makes, dropped its lines or put others "
                "before them.\nUndo the merge, and use 'git pull --rebase' with the published lines first."
            )
