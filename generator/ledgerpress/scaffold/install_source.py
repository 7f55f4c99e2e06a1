"""The git URL from which a workflow installs Ledgerpress.

The package is on no registry, so its bare name would install nothing, or a stranger's code.
"""

import json
import re
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ledgerpress.errors import InputError
from ledgerpress.system.git import git_answer

# No character here means anything to YAML, a shell or a workflow's expressions.
_REMOTE = re.compile(
    r"(?:git\+)?(?:https://(?P<login>[^/]*@)?(?P<web>[\w.-]+(?::[0-9]+)?)/"
    r"|ssh://(?:[\w.-]+@)?(?P<ssh>[\w.-]+)(?::[0-9]+)?/"
    r"|[\w.-]+@(?P<scp>[\w.-]+):)"
    r"(?P<path>[\w~][\w.~%/+-]*?)/?(?:@(?P<revision>\w[\w./+-]*))?",
    re.ASCII,
)
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
EXAMPLE = "git+https://github.com/OWNER/ledgerpress@COMMIT"


class Remote(NamedTuple):
    host: str
    path: str
    revision: str | None
    had_login: bool

    @property
    def is_pinned(self) -> bool:
        return bool(_COMMIT.fullmatch(self.revision or ""))

    @property
    def for_pip(self) -> str:
        """Returns the URL for pip. It is always HTTPS, since a runner has no SSH key."""
        return f"git+https://{self.host}/{self.path}" + (f"@{self.revision}" if self.revision else "")


def parse_remote(url: str) -> Remote | None:
    if not (match := _REMOTE.fullmatch(url.strip())):
        return None
    host = match["web"] or match["ssh"] or match["scp"]
    return Remote(host, match["path"], match["revision"], bool(match["login"]))


def given_source(url: str) -> Remote:
    """Reads --install-from. No error quotes the URL, since it may hold a token."""
    remote = parse_remote(url)
    if remote is None:
        raise InputError(
            f"--install-from takes a git URL that a runner can reach, such as {EXAMPLE}. "
            "A package's name or a path on this machine will not do."
        )
    if remote.had_login:
        raise InputError(
            "--install-from would put a login in the workflow. Leave out what is before the host."
        )
    return remote


def own_source() -> Remote | None:
    """Returns where this installation came from (PEP 610), pinned to its commit."""
    installed = next(iter(distributions(name="ledgerpress")), None)
    try:
        origin = json.loads((installed and installed.read_text("direct_url.json")) or "")
        url, vcs = str(origin["url"]), origin.get("vcs_info", {})
        commit = str(vcs["commit_id"]) if vcs.get("vcs") == "git" else None
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    if url.startswith("file:") and "archive_info" not in origin:
        return _source_of_clone(Path(url2pathname(urlsplit(url).path)), commit or "HEAD")
    return _pinned(url, commit)


def _source_of_clone(clone: Path, revision: str) -> Remote | None:
    # An unpacked archive may lie within some other project's repository.
    if not (clone / ".git").exists():
        return None
    commit = git_answer(clone, "rev-parse", "--verify", "--end-of-options", revision)
    is_pushed = commit and git_answer(clone, "for-each-ref", "--contains", commit, "refs/remotes/origin")
    return _pinned(git_answer(clone, "config", "remote.origin.url") or "", commit) if is_pushed else None


def _pinned(url: str, commit: str | None) -> Remote | None:
    remote = parse_remote(url)
    if remote is None or not _COMMIT.fullmatch(commit or ""):
        return None
    return remote._replace(revision=commit)
