"""Ordinary work with git: merges, rebases, moves and purges. Only what was published binds."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from support import commit, git, init_without_site, read_page, row, run, run_process, write_ledger

OLD, PUBLISHED, LOCAL = row(task="old"), row(False, task="published"), row(task="local")
LEDGER = "content/ledger.jsonl"
IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]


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
    assert f"(commit {published[:12]}) is no longer" in run("check", cwd=clone, expect=1).err
    git(clone, "remote", "remove", "origin")
    (tmp_path / "event.json").write_text(json.dumps({"before": published}))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    for name in ("GITHUB_BASE_REF", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    assert f"(commit {published[:12]}) is no longer" in run("check", cwd=clone, expect=1).err


def test_a_merge_that_keeps_them_first_passes(tmp_path):
    clone, _ = pulled(tmp_path, [OLD, PUBLISHED, LOCAL])
    assert "Snapshots that the ledger agrees with: 2." in run("check", cwd=clone).out


def save(folder, *lines):
    write_ledger(folder / LEDGER, lines)
    return commit(folder)


def rows_of(folder):
    return [json.loads(line) for line in (folder / LEDGER).read_bytes().splitlines()]


def conflict(folder, *args):
    assert "CONFLICT" in run_process(*IDENTITY, *args, cwd=folder, expect=1, command=["git"]).out


def follow(advice, folder):
    """Runs the commands that an error gives. A merge among them may stop at the conflict."""
    for line in advice.splitlines():
        if line.startswith("  ledgerpress "):
            run(*shlex.split(line)[1:], cwd=folder)
        elif line.startswith("  git "):
            subprocess.run(["git", *IDENTITY, *shlex.split(line)[1:]], cwd=folder, capture_output=True)


def snapshots(folder):
    return int(re.search(r"agrees with: (\d+)", run("check", cwd=folder).out)[1])


@pytest.fixture
def clone(tmp_path):
    """A clone of a bare repository whose one row is published."""
    git(tmp_path, "init", "--bare", "--initial-branch=main", "origin.git")
    folder = tmp_path / "clone"
    folder.mkdir()
    (folder / "ledgerpress.toml").write_text('history = "git"\n')
    save(folder, OLD)
    git(folder, "remote", "add", "origin", (tmp_path / "origin.git").as_uri())
    git(folder, "push", "--set-upstream", "origin", "main")
    return folder


@pytest.fixture
def diverged(clone):
    """Main and a branch have each appended, and the branch is checked out. One row is on both sides."""
    git(clone, "branch", "side")
    save(clone, OLD, PUBLISHED, OLD)
    git(clone, "push")
    git(clone, "switch", "side")
    save(clone, OLD, LOCAL, OLD)
    return clone


@pytest.mark.parametrize("has_remote", [True, False])
@pytest.mark.parametrize("way", ["merge main", "rebase main", "merge side"])
def test_one_command_settles_a_conflict_on_the_branch_and_after_it_lands(diverged, tmp_path, way, has_remote):
    if not has_remote:
        git(diverged, "remote", "remove", "origin")
    if way == "merge side":
        git(diverged, "switch", "main")
    conflict(diverged, *way.split())
    assert "ledgerpress resolve" in run("check", cwd=diverged, expect=1).err
    finish = re.search("finish with 'git (.*)'", run("resolve", cwd=diverged).out)[1]
    git(diverged, "-c", "core.editor=true", *finish.split())
    assert rows_of(diverged) == [OLD, PUBLISHED, OLD, LOCAL, OLD]
    assert snapshots(diverged) == 3
    git(diverged, "switch", "main")
    git(diverged, "merge", "--ff-only", "side")
    git(tmp_path, "clone", diverged.as_uri(), "fresh")
    assert (snapshots(diverged), snapshots(tmp_path / "fresh")) == (3, 3)


@pytest.mark.parametrize("on", ["side", "main"])
@pytest.mark.parametrize(
    "by_hand",
    [
        [OLD, LOCAL, OLD, PUBLISHED, OLD],
        [OLD, LOCAL, OLD],
        [OLD, PUBLISHED | {"passed": True}, OLD, LOCAL, OLD],
    ],
    ids=["published last", "dropped", "edited"],
)
def test_a_bad_merge_is_caught_and_the_advice_mends_it(diverged, on, by_hand):
    git(diverged, "switch", on)
    conflict(diverged, "merge", "main" if on == "side" else "side")
    save(diverged, *by_hand)
    advice = run("check", cwd=diverged, expect=1).err
    assert "--amend" not in advice
    follow(advice, diverged)
    assert rows_of(diverged) == [OLD, PUBLISHED, OLD, LOCAL, OLD]
    run("check", cwd=diverged)


def test_a_merge_that_drops_the_branchs_own_line_is_caught(diverged):
    conflict(diverged, "merge", "main")
    save(diverged, OLD, PUBLISHED, OLD)
    advice = run("check", cwd=diverged, expect=1).err
    assert ("rewritten" in advice, "--amend" in advice) == (False, False)
    follow(advice, diverged)
    assert LOCAL in rows_of(diverged)


def test_a_bad_merge_that_was_pushed_can_be_declared(diverged):
    git(diverged, "switch", "main")
    conflict(diverged, "merge", "side")
    save(diverged, OLD, LOCAL, OLD, PUBLISHED, OLD)
    git(diverged, "push")
    follow(run("check", cwd=diverged, expect=1).err, diverged)
    commit(diverged)
    run("build", cwd=diverged)
    run("verify", "--no-rebuild", "site", cwd=diverged)
    assert "what changed, and why" in read_page(diverged / "site" / "corrections").text


def test_a_merge_cannot_hide_an_earlier_deletion(clone):
    git(clone, "remote", "remove", "origin")
    git(clone, "switch", "--create", "trunk")
    git(clone, "branch", "--move", "main", "side")
    save(clone, OLD, PUBLISHED)
    save(clone, OLD, row(task="instead"))
    git(clone, "switch", "side")
    save(clone, OLD, LOCAL)
    git(clone, "switch", "trunk")
    conflict(clone, "merge", "side")
    save(clone, OLD, LOCAL, row(task="instead"))
    assert "1 failed" in run("check", cwd=clone, expect=1).err


def test_a_change_to_an_unpublished_line_is_mended_with_git(clone):
    save(clone, OLD, LOCAL)
    save(clone, OLD, LOCAL | {"why": "more"})
    advice = run("check", cwd=clone, expect=1).err
    assert ("rewritten" in advice, "--amend" in advice) == (False, False)
    follow(advice, clone)
    assert (snapshots(clone), rows_of(clone)) == (2, [OLD, LOCAL | {"why": "more"}])


@pytest.mark.parametrize("is_pushed", [False, True])
def test_a_rewrite_that_was_never_built_can_be_reverted(clone, is_pushed):
    save(clone, OLD | {"passed": False})
    if is_pushed:
        git(clone, "push")
    advice = run("check", cwd=clone, expect=1).err
    assert ("--amend" in advice) == is_pushed
    git(clone, *re.search(r"git (revert \w+)", advice)[1].split(), "--no-edit")
    assert (snapshots(clone), rows_of(clone)) == (1, [OLD])


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_moved_project_keeps_its_snapshots_and_cannot_hide_a_deletion(clone, is_committed):
    save(clone, OLD, PUBLISHED)
    for old, new in ((".", "a"), ("a", "b/c")):
        (clone / new).mkdir(parents=True)
        git(clone, "mv", f"{old}/content", f"{old}/ledgerpress.toml", new)
        if is_committed or new == "a":
            commit(clone)
        assert snapshots(clone / new) == 2
    write_ledger(clone / "b/c" / LEDGER, [OLD])
    if is_committed:
        git(clone, "commit", "--all", "--amend", "--no-edit")
    assert "1 failed" in run("check", cwd=clone / "b/c", expect=1).err


def test_a_new_project_does_not_inherit_one_that_was_deleted(clone):
    git(clone, "rm", "-r", "content", "ledgerpress.toml")
    write_ledger(clone / "new" / LEDGER, [LOCAL])
    (clone / "new" / "ledgerpress.toml").write_text('history = "git"\n')
    commit(clone)
    assert snapshots(clone / "new") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_a_ledger_that_was_once_a_link_builds_again(clone):
    (clone / LEDGER).rename(clone / "real.jsonl")
    (clone / LEDGER).symlink_to("../real.jsonl")
    commit(clone)
    assert "symbolic link" in run("check", cwd=clone, expect=2).err
    (clone / LEDGER).unlink()
    save(clone, OLD, LOCAL)
    assert snapshots(clone) == 2


def test_init_forgives_what_was_overwritten_before_it_and_nothing_after(tmp_path):
    for lines in ([LOCAL], [OLD], [OLD, PUBLISHED]):
        save(tmp_path, *lines)
    init_without_site(cwd=tmp_path)
    commit(tmp_path)
    said = run("check", cwd=tmp_path).out
    assert ("agrees with: 2." in said, "overwritten before" in said) == (True, True)
    save(tmp_path, OLD)
    assert "History was rewritten" in run("check", cwd=tmp_path, expect=1).err


def test_purging_a_redacted_token_needs_no_second_amendment(clone):
    leak = row(False, why=f"token ghp_{'a1B2' * 9}")
    first = git(clone, "rev-parse", "HEAD")
    save(clone, OLD, leak)
    save(clone, OLD, leak, LOCAL)
    run("redact", cwd=clone)
    run("snapshot", "--amend", "Removed a token.", cwd=clone)
    redacted = commit(clone)
    git(clone, "reset", "--hard", first)
    purged = leak | {"why": "token ***REMOVED***"}
    save(clone, OLD, purged)
    save(clone, OLD, purged, LOCAL)
    git(clone, "restore", "--source", redacted, ".")
    commit(clone)
    run("check", cwd=clone)
    save(clone, OLD, LOCAL)
    run("check", cwd=clone, expect=1)


def test_jobs_with_a_segment_each_are_pointed_to_submit(tmp_path):
    (tmp_path / "ledgerpress.toml").write_text('history = "git"\nledger = "logs/*.jsonl"\n')
    for linux, windows in (([OLD], [LOCAL]), ([OLD, PUBLISHED], [LOCAL, OLD])):
        write_ledger(tmp_path / "logs" / "linux.jsonl", linux)
        write_ledger(tmp_path / "logs" / "windows.jsonl", windows)
        commit(tmp_path)
    advice = run("check", cwd=tmp_path, expect=1).err
    assert ("ledgerpress submit" in advice, "--amend" in advice) == (True, False)
    write_ledger(tmp_path / "logs" / "linux.jsonl", [OLD])
    write_ledger(tmp_path / "logs" / "windows.jsonl", [LOCAL, OLD, PUBLISHED])
    commit(tmp_path)
    assert snapshots(tmp_path) == 2


def test_resolve_keeps_a_row_that_was_recorded_during_the_conflict(diverged):
    conflict(diverged, "merge", "main")
    run("record", "--goal", "g", "--task", "meanwhile", "--", "git", "--version", cwd=diverged)
    run("resolve", cwd=diverged)
    assert [one["task"] for one in rows_of(diverged)] == [
        "old",
        "published",
        "old",
        "local",
        "old",
        "meanwhile",
    ]


def test_resolve_counts_once_a_result_that_was_squashed_into_main(clone):
    squashed = row(task="squashed", ts="2026-03-01T10:00:00Z")
    git(clone, "branch", "side")
    save(clone, OLD, squashed, PUBLISHED)
    git(clone, "push")
    git(clone, "switch", "side")
    save(clone, OLD, squashed, LOCAL)
    conflict(clone, "merge", "main")
    run("resolve", cwd=clone)
    assert rows_of(clone) == [OLD, squashed, PUBLISHED, LOCAL]
