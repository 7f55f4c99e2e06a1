"""What is already in the folder that is to be set up, and in its repository."""

import re
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.history.git_questions import git_answer
from ledgerpress.model.site import FILES_OF_EVERY_SITE
from ledgerpress.scaffold.install_source import parse_remote

WORKFLOWS = ".github/workflows"
_DEPLOYS = re.compile(r"deploy-pages|gh-deploy|gh-pages|github-pages")
_PLAIN_BRANCH = re.compile(r"[\w./-]+", re.ASCII)


@dataclass(frozen=True)
class Surroundings:
    folder: Path
    top: Path
    """The repository's top folder; `folder` itself if there is no repository yet. Both are absolute."""
    has_git: bool
    has_repository: bool

    @classmethod
    def of(cls, folder: Path) -> "Surroundings":
        folder = folder.resolve()
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file. Name a folder.")
        found = git_answer(nearest, "rev-parse", "--show-toplevel")
        top = Path(found).resolve() if found else None
        # A folder that the repository around it ignores is no part of it.
        if top and top != folder and git_answer(top, "check-ignore", f"{folder}/"):
            top = None
        return cls(folder, top or folder, shutil.which("git") is not None, top is not None)

    def ask(self, *args: str) -> str | None:
        return git_answer(self.top, *args) if self.has_repository else None

    def from_top(self, name: str = "") -> str:
        return (self.folder / name).resolve().relative_to(self.top).as_posix()

    def free_folder(self, usual: str, front_page: str) -> str:
        """`usual`, unless that is someone else's."""
        for number in count():
            name = usual if not number else f"evidence-{usual}" + (f"-{number}" if number > 1 else "")
            path = self.folder / name
            is_ours = all((path / file).is_file() for file in (front_page, *FILES_OF_EVERY_SITE))
            is_empty = path.is_dir() and all(entry.name == ".gitignore" for entry in path.iterdir())
            if is_ours or is_empty or not (path.exists() or path.is_symlink()):
                break
        return name

    def branches(self) -> list[str]:
        """Those that may be the default branch. The workflow asks GitHub which one is."""
        remote = (self.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD") or "").partition("/")[2]
        likely = remote or self.ask("symbolic-ref", "--short", "HEAD") or ""
        return [name for name in dict.fromkeys(["main", "master", likely]) if _PLAIN_BRANCH.fullmatch(name)]

    def pages_url(self) -> str | None:
        origin = parse_remote(self.ask("config", "remote.origin.url") or "")
        owner, _, name = origin.path.removesuffix(".git").partition("/") if origin else ("", "", "")
        if not (origin and origin.host.lower() == "github.com" and re.fullmatch(r"[A-Za-z0-9-]+", owner)):
            return None
        host = f"{owner.lower()}.github.io"
        return f"https://{host}/" if name.lower() == host else f"https://{host}/{name}/"

    def other_deployment(self, ours: Path) -> str | None:
        """What already fills this repository's one Pages site, if anything does."""
        for path in sorted((self.top / WORKFLOWS).glob("*.y*ml")):
            if path != ours and path.is_file() and _DEPLOYS.search(path.read_text("utf-8", "replace")):
                return f"{WORKFLOWS}/{path.name}"
        has_branch = self.ask("for-each-ref", "refs/heads/gh-pages", "refs/remotes/*/gh-pages")
        return "the branch gh-pages" if has_branch else None
