"""`verify --keep`, and the scheduled workflow that runs it."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from audit_support import publish, verify
from support import REPO, commit, git, row, run, run_process, tree

LINES = [row(n % 3 == 0, task=f"t{n}") for n in range(6)]


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Three signed builds of one synthetic site: at first, with more rows, and with a failure turned."""
    root = tmp_path_factory.mktemp("builds")
    key = run("keygen", "example.org/evidence", cwd=root).out
    ledgers = {"first": LINES[:4], "longer": LINES, "rewritten": [LINES[0], row(task="t1"), *LINES[2:]]}
    return {name: publish(root / name, lines, key=key) for name, lines in ledgers.items()}


@pytest.fixture
def deploy(builds, tmp_path):
    def deployed(name):
        shutil.rmtree(tmp_path / "site", ignore_errors=True)
        return shutil.copytree(builds[name], tmp_path / "site")

    return deployed


def kept_lines(kept):
    [path] = kept.glob("*/snapshot.json")
    return json.loads(path.read_bytes())["lines"]


def test_it_follows_a_growing_site_and_keeps_the_proof_of_a_rewrite(deploy, builds, host, tmp_path):
    url, kept = host(deploy("first")), tmp_path / "kept"
    verify(url, "--keep", kept)
    assert kept_lines(kept) == 4
    deploy("longer")
    out = verify(url + "index.html", "--keep", kept)
    assert "extends your snapshot undated-4 by 2 lines" in out
    assert "against your key" in out
    deploy("rewritten")
    assert "history was rewritten" in verify(url, "--keep", kept, expect=1)
    [proof] = kept.glob("*/conflicts/*")
    for side, name in (("kept", "longer"), ("found", "rewritten")):
        assert (proof / side / "checkpoint").read_bytes() == (builds[name] / "checkpoint").read_bytes()
        assert (proof / side / "ledger.jsonl").read_bytes() == tree(builds[name])["data/ledger.jsonl"]
    assert "FAILED" in (proof / "report.txt").read_text()
    before = tree(kept)
    assert str(proof) in verify(url, "--keep", kept, "--accept-amendments", expect=1)
    assert tree(kept) == before


def test_a_site_is_held_to_its_key(deploy, tmp_path):
    site, kept = deploy("first"), tmp_path / "kept"
    verify(site, "--keep", kept)
    deploy("longer")
    for path in [site / "verifier-key.txt", *site.rglob("checkpoint")]:
        path.unlink()
    assert "checkpoint: missing" in verify(site, "--keep", kept, expect=1)
    assert kept_lines(kept) == 4
    assert len(list(kept.glob("*/conflicts/*"))) == 1


def test_each_site_is_kept_apart_and_a_false_one_is_not_kept(deploy, builds, tmp_path):
    kept = tmp_path / "kept"
    (deploy("first") / "data" / "ledger.jsonl").write_text("{}\n")
    assert "Kept: nothing new" in verify(tmp_path / "site", "--keep", kept, expect=1)
    assert not kept.exists()
    for name in ("longer", "rewritten"):
        verify(builds[name], "--keep", kept)
    assert len(list(kept.glob("*/snapshot.json"))) == 2
    assert "within the site" in verify(tmp_path / "site", "--keep", tmp_path / "site" / "kept", expect=2)


def test_the_scheduled_workflow_commits_what_it_kept_even_when_a_site_fails(deploy, host, program, tmp_path):
    steps = yaml.safe_load((REPO / "docs" / "watch.yml").read_text())["jobs"]["watch"]["steps"]
    check, save = (step["run"] for step in steps[-2:])
    origin, clone, url = tmp_path / "origin", tmp_path / "clone", host(deploy("longer"))
    git(tmp_path, "init", "--bare", "--initial-branch=main", origin)
    clone.mkdir()
    (clone / "README.md").write_text("Watching")
    commit(clone)
    git(clone, "remote", "add", "origin", origin)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    job = {"cwd": clone, "env": {"PATH": path, "SITES": f"{url} --no-rebuild\n", "PUSH_TOKEN": "unused"}}
    job["command"] = [program("bash"), "-eo", "pipefail", "-c"]
    run_process(check, **job)
    run_process(save, **job)
    run_process(save, **job)
    deploy("rewritten")
    run_process(check, **job, expect=1)
    run_process(save, **job)
    assert git(origin, "rev-list", "--count", "main") == "3"
    assert "/found/checkpoint" in git(origin, "ls-tree", "-r", "--name-only", "main")
