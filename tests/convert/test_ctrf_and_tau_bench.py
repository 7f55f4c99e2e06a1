"""CTRF and tau-bench, on small synthetic files."""

import json

import pytest

import ledgerpress
from support import run


def saved(folder, name, document):
    (folder / name).write_text(json.dumps(document))
    return folder / name


def ctrf(tests, /, **summary):
    results = {"tool": {"name": "jest"}, "summary": summary | {"start": 1_790_000_000_000}, "tests": tests}
    return {"reportFormat": "CTRF", "results": results}


def test_ctrf(tmp_path):
    retried = {"retries": 1, "retryAttempts": [{"attempt": 1, "status": "failed", "message": "once"}]}
    tests = [
        {"name": "adds", "status": "passed", "suite": ["cart", "sums"], "browser": "firefox"} | retried,
        {"name": "rounds", "status": "failed", "filePath": "a.js", "message": "not 4", "trace": "at a.js:3"},
        *({"name": status, "status": status} for status in ("skipped", "pending", "other")),
    ]
    path = saved(tmp_path, "r.json", ctrf(tests, tests=5, passed=1, failed=1))
    with pytest.warns(ledgerpress.LedgerWarning, match="retried"):
        rows = list(ledgerpress.read_rows(path, project=tmp_path))
    assert [(row.goal, row.task, row.passed) for row in rows] == [
        ("cart > sums", "adds", True),
        ("a.js", "rounds", False),
        *(("jest", status, None) for status in ("skipped", "pending", "other")),
    ]
    assert (rows[0].agent, rows[0].ts.year, rows[1].why) == ("firefox", 2026, "not 4\nat a.js:3")
    assert rows[0].fields["other_attempts"] == [{"passed": False, "why": "once"}]


def test_a_ctrf_summary_that_disagrees_is_pointed_out(tmp_path):
    path = saved(tmp_path, "r.json", ctrf([{"name": "adds", "status": "failed"}], passed=1))
    assert "gives 1 for passed tests, and its records give 0" in run("report", path, cwd=tmp_path).err


def test_tau_bench_trials_are_repeats_of_a_task(tmp_path):
    rewards = {0: [1.0, 1.0], 1: [1.0, 0.0], 2: [0.0, 0.0]}
    graded = {"reward_info": {"info": {"r_actions": 0}}}
    trials = [
        {"task_id": task, "trial": trial, "reward": reward, "traj": [], "info": graded}
        for task, own in rewards.items()
        for trial, reward in enumerate(own)
    ]
    path = saved(tmp_path, "my-model-airline.json", trials)
    figures = ledgerpress.read_figures(path, project=tmp_path)
    assert figures.goals == {"airline": ledgerpress.Tally(passed=3, failed=3)}
    assert list(figures.agents) == ["my-model"]
    both = figures["/study/repeats/by_k/2"]
    assert (both["pass_rate_every"], both["pass_rate_any"]) == (1 / 3, 2 / 3)
    assert "not in the expected state" in list(ledgerpress.read_rows(path, project=tmp_path))[-1].why
