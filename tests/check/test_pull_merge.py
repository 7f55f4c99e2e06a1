"""A `git pull` merge puts the published commit on a second parent, and `check` must still hold it."""

import json

import pytest

from support import commit, git, row, run, write_ledger

OLD, PUBLISHED, LOCAL = row(task="old"), row(False, task="published"), row(task="local")


def pulled(tmp_path, merged):
    """A clone whose own commit was merged with one published meanwhile. Returns it, and that commit."""
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    write_ledger(origin / "content" / "ledger.jsonl", [OLD])
    (origin / "ledgerpress.toml").write_text('history = "git"\n')
    commit(origin)
    git(tmp_path, "clone", origin.as_uri(), clone.name)
    write_ledger(origin / "content" / "ledger.jsonl", [OLD, PUBLISHED])
    published = commit(origin)
    (clone / "README.md").write_text("A local change")
    commit(clone)
    git(clone, "pull", "--no-rebase", "--no-commit")
    write_ledger(clone / "content" / "ledger.jsonl", merged)
    commit(clone, "Merge")
    return clone, published


@pytest.mark.parametrize("merged", [[OLD, LOCAL], [OLD, LOCAL, PUBLISHED]], ids=["dropped", "moved"])
def test_a_merge_that_displaces_published_lines_fails_before_and_after_the_push(
    tmp_path, merged, monkeypatch
):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    clone, published = pulled(tmp_path, merged)
    assert f"published commit {published[:12]} is no longer" in run("check", cwd=clone, expect=1).err
    git(clone, "remote", "remove", "origin")
    (tmp_path / "event.json").write_text(json.dumps({"before": published}))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    for name in ("GITHUB_BASE_REF", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    assert "git pull --rebase" in run("check", cwd=clone, expect=1).err


def test_a_merge_that_keeps_them_first_passes(tmp_path):
    clone, _ = pulled(tmp_path, [OLD, PUBLISHED, LOCAL])
    assert "Snapshots that the ledger agrees with: 2." in run("check", cwd=clone).out
