"""Builds that meet other builds, appends, dead workers, a full disk and oversized lines."""

import hashlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import (
    COMMAND,
    figures_of,
    row,
    run,
    run_process,
    site_figures,
    site_of,
    started,
    tree,
    wait_until,
    write_ledger,
)

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc or resource limits")


def test_two_builds_at_once_leave_one_whole_site(tmp_path):
    for name in "ab":
        write_ledger(tmp_path / f"{name}.jsonl", [row(goal=name)])
    with (
        started("build", "a.jsonl", cwd=tmp_path) as first,
        started("build", "b.jsonl", cwd=tmp_path) as second,
    ):
        assert (first.wait(), second.wait()) == (0, 0)
    run("verify", "site", cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "b.jsonl", "site"]


def test_a_ledger_that_grows_during_a_build_is_published_as_it_was_hashed(tmp_path):
    ledger = write_ledger(tmp_path / "ledger.jsonl", [row()] * 2000)
    with started("render", "ledger.jsonl", cwd=tmp_path) as build, ledger.open("ab", buffering=0) as file:

        def append_until_done():
            file.write(b'{"passed": ')
            file.write(b"false}\n")
            return build.poll() is not None

        wait_until(append_until_done)
        assert build.returncode == 0
    raw, figures = (
        (tmp_path / "build" / "data" / "ledger.jsonl").read_bytes(),
        site_figures(tmp_path / "build"),
    )
    assert 2000 < figures["totals"]["rows"] == raw.count(b"\n") < ledger.read_bytes().count(b"\n")
    assert figures["ledger"]["sha256"] == hashlib.sha256(raw).hexdigest()
    assert ledger.read_bytes().startswith(raw)


@on_linux
def test_a_worker_that_dies_is_reported_and_costs_nothing(tmp_path, monkeypatch):
    before = tree(site_of(tmp_path, [row()]))
    write_ledger(tmp_path / "big.jsonl", [row()] * 50_000)
    monkeypatch.setenv("LEDGERPRESS_WORKERS", "2")
    with started("build", "big.jsonl", cwd=tmp_path) as build:

        def workers():
            children = Path(f"/proc/{build.pid}/task/{build.pid}/children").read_text().split()
            return [
                int(pid) for pid in children if b"bulk.worker" in Path(f"/proc/{pid}/cmdline").read_bytes()
            ]

        wait_until(workers)
        os.kill(workers()[0], signal.SIGKILL)
        assert build.wait() == 2
        assert "LEDGERPRESS_WORKERS=0" in build.stderr.read()
    assert tree(tmp_path / "site") == before


@on_linux
@pytest.mark.parametrize("command", ["build", "snapshot"])
def test_a_full_disk_loses_nothing(tmp_path, command):
    import resource

    write_ledger(tmp_path / "content" / "ledger.jsonl", [row()])
    run(command, cwd=tmp_path)
    write_ledger(tmp_path / "content" / "ledger.jsonl", [row(), row(False)])
    before = tree(tmp_path)
    done = subprocess.run(
        [*COMMAND, command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert (done.returncode, "Cannot write" in done.stderr) == (2, True), done.stderr
    assert tree(tmp_path) == before
    run(command, cwd=tmp_path)


def test_a_snapshot_killed_between_its_two_files_needs_no_clean_up(tmp_path):
    write_ledger(tmp_path / "content" / "ledger.jsonl", [row()])
    for leftover in (
        "content/snapshots/undated-1.figures.json",
        "content/snapshots/.partial",
        ".snapshot.ledgerpress/lock",
    ):
        write_ledger(tmp_path / leftover, [b'{"torn'])
    run("check", cwd=tmp_path)
    run("snapshot", cwd=tmp_path)
    assert set(tree(tmp_path)) == {
        f"content/{name}"
        for name in ("ledger.jsonl", "snapshots/undated-1.json", "snapshots/undated-1.figures.json")
    }
    run("check", cwd=tmp_path)


def test_a_huge_output_is_a_row_and_a_line_past_the_limit_is_unreadable(tmp_path):
    def line(size):
        return b'{"passed": false, "why": "' + b"x" * (size - 28) + b'"}'

    figures = figures_of(tmp_path, [row(), line(32 << 20), line((32 << 20) + 1)])
    [bad] = figures["findings"]["unreadable-lines"]["ledger"]["unreadable"]
    assert (figures["totals"]["failed"], bad) == (1, {"line": 3, "reason": "longer than 32 MiB"})
    assert len(json.dumps(figures)) < 50_000
    (tmp_path / "data").mkdir()
    (tmp_path / "ledger.jsonl").rename(tmp_path / "data" / "ledger.jsonl")
    (tmp_path / "figures.json").write_text(json.dumps(figures))
    recount = Path(__file__).parent.parent / "templates" / "published" / "recount.py"
    run_process(recount, tmp_path, cwd=tmp_path, command=[sys.executable])


def test_a_segment_near_gits_limit_gets_a_warning(tmp_path):
    write_ledger(tmp_path / "content" / "ledger.jsonl", [row(), *[b" " * (1 << 20)] * 80])
    assert "Start a new segment" in run("build", cwd=tmp_path).err
