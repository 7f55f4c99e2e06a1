"""Rates, findings and rankings, against counts made here."""

import hashlib
import json
import random
from collections import Counter, defaultdict
from statistics import fmean

import pytest
from scipy.stats import binomtest

from ledgerpress.tlog.tree import LogHasher
from support import figures_of, row, run


def merkle_root(leaves):
    if len(leaves) < 2:
        return hashlib.sha256(b"\x00" + leaves[0] if leaves else b"").digest()
    split = 1 << (len(leaves) - 1).bit_length() - 1
    return hashlib.sha256(b"\x01" + merkle_root(leaves[:split]) + merkle_root(leaves[split:])).digest()


def test_roots_match_the_published_vectors(shared):
    vectors, hasher = json.loads((shared / "vectors" / "rfc6962.json").read_bytes()), LogHasher()
    roots = [hasher.checkpoint().root]
    for leaf in vectors["leaves"]:
        hasher.add(bytes.fromhex(leaf))
        roots.append(hasher.checkpoint().root)
    assert roots == vectors["roots"]


def random_rows(seed):
    pick = random.Random(seed)
    return [
        row(
            pick.choice([True, False, False, None]),
            *(f"{kind}{int(pick.expovariate(0.4))}" for kind in "gta"),
            why=pick.choice(["", "timeout after 3s", "AssertionError: no", "KeyError: 'x'"]),
            ts=pick.choice([None, 1_790_000_000 + pick.randrange(10 ** (4 + seed % 6))]),
        )
        for _ in range(pick.randrange(20, 400))
    ]


@pytest.mark.parametrize("seed", range(12))
def test_figures_equal_a_plain_count(tmp_path, seed):
    rows = random_rows(seed)
    figures = figures_of(tmp_path, rows)
    assert figures["ledger"]["root"] == merkle_root([json.dumps(r).encode() for r in rows]).hex()
    for kind in ("goal", "agent"):
        expected = Counter((r[kind], r["passed"]) for r in rows)
        for name, group in figures[f"{kind}s"].items():
            assert [group[k] for k in ("passed", "failed", "untested")] == [
                expected[name, v] for v in (1, 0, None)
            ]
            assert group["tasks"] == len({(r["goal"], r["task"]) for r in rows if r[kind] == name})
    for kind, key in (("task", lambda r: (r["goal"], r["task"])), ("goal", lambda r: r["goal"])):
        verdicts = defaultdict(list)
        for r in rows:
            if r["passed"] is not None:
                verdicts[key(r)].append(r["passed"])
        assert figures["totals"][f"pass_rate_by_{kind}"] == pytest.approx(
            fmean(map(fmean, verdicts.values()))
        )
    failed = sum(r["passed"] is False for r in rows)
    for view in ("first_lines", "signatures", "causes", "blame"):
        assert sum(group["rows"] for group in figures["failures"][view].values()) == failed
    periods = figures["trend"]["periods"]
    assert sum(p["rows"] for p in periods.values()) == sum(r["ts"] is not None for r in rows)
    assert figures["trend"]["undated"] == sum(r["ts"] is None for r in rows)
    assert len(periods) <= 110


@pytest.mark.parametrize(("passed", "tasks"), [(3, 11), (0, 5), (40, 40)])
def test_the_interval_is_wilsons_over_tasks(tmp_path, passed, tasks):
    rows = [row(n < passed, task=f"t{n}") for n in range(tasks) for _ in range(1 + n % 3)]
    totals = figures_of(tmp_path, rows)["totals"]
    expected = binomtest(passed, tasks).proportion_ci(method="wilson")
    assert (totals["pass_rate_by_task_low"], totals["pass_rate_by_task_high"]) == pytest.approx(
        tuple(expected)
    )


def test_weeks_start_on_monday_in_utc(tmp_path):
    times = ["2026-01-04T23:59:59Z", "2026-01-05T00:30:00+01:00", "2026-01-05T00:00:00Z", "2026-08-01"]
    trend = figures_of(tmp_path, [row(ts=ts) for ts in times])["trend"]
    filled = {label: period["rows"] for label, period in trend["periods"].items() if period["rows"]}
    assert (trend["unit"], filled) == ("week", {"2025-12-29": 2, "2026-01-05": 1, "2026-07-27": 1})


@pytest.mark.parametrize(
    ("passed", "failed", "shown"),
    [
        (5, 11, "31.3%"),
        (23, 1977, "1.2%"),
        (999, 1, "99.9%"),
        (9999, 1, "99.99%"),
        (1, 9999, "0.01%"),
        (0, 3, "0.0%"),
    ],
)
def test_rounding_is_half_up_and_never_reaches_a_bound(tmp_path, passed, failed, shown):
    figures_of(tmp_path, [row(True)] * passed + [row(False)] * failed)
    assert f"passed ({shown})" in run("report", "ledger.jsonl", cwd=tmp_path).out


def subjects(figures, code):
    return list(figures["findings"].get(code, {}))


def test_never_fails_and_never_passes_start_at_twenty_tested_rows(tmp_path):
    rows = [row(True, "19")] * 19 + [row(None, "19")] * 5 + [row(True, "20")] * 20 + [row(None, "20")]
    rows += (
        [row(True, "30", why=str(n % 3)) for n in range(30)] + [row(True, "once")] * 40 + [row(False, "once")]
    )
    rows += [row(False, "f19")] * 19 + [row(False, "f20")] * 20
    figures = figures_of(tmp_path, rows)
    assert (subjects(figures, "never-fails"), subjects(figures, "never-passes")) == (["30", "20"], ["f20"])
    finding = figures["findings"]["never-fails"]["30"]
    assert finding["outputs"] == 3
    assert finding["points"] == pytest.approx(100 * (109 / 149 - 79 / 119))
    assert (figures["without_suspects"]["passed"], figures["without_suspects"]["rows"]) == (59, 104)


def test_a_ledger_of_suspects_has_no_rate_without_them(tmp_path):
    rest = figures_of(tmp_path, [row()] * 20)["without_suspects"]
    assert (rest["pass_rate"], rest["points"]) == (None, None)


@pytest.mark.parametrize(
    ("size", "others", "each", "found"),
    [(20, 190, 2, True), (19, 100, 1, False), (20, 191, 2, False), (29, 50, 3, False), (30, 50, 3, True)],
)
def test_dominates_needs_all_three_conditions(tmp_path, size, others, each, found):
    rows = [row(goal="big")] * size + [row(task=str(n)) for n in range(others) for _ in range(each)]
    assert subjects(figures_of(tmp_path, rows), "dominates") == ["big"] * found


def test_flaky_counts_changes_within_one_task_and_agent(tmp_path):
    rows = [row(v, "three") for v in (True, False, None, True, True, False)]
    rows += [row(v, "two") for v in (True, False, None, False, True)]
    rows += [row(v, "agents", agent=str(v)) for v in (True, False) * 4]
    rows += [{"passed": v} for v in (True, False) * 4]
    figures = figures_of(tmp_path, rows)
    assert subjects(figures, "flaky") == ["three"]
    assert figures["findings"]["flaky"]["three"]["worst_cells"][0]["changes"] == 3


def test_findings_about_single_rows(tmp_path):
    rows = [
        row(True, "lied", why="exit=1 boom"),
        row(False, "lied", why="exit=0 fine"),
        row(True, "honest", why="exit=0 then exit=1", claimed=True),
        row(None, "honest", why="exit=130", claimed=True),
        row(False, "silent", why="exit=1 \n"),
        row(False, "silent"),
        row(False, "boast", why="no", claimed=True),
    ]
    findings = figures_of(tmp_path, rows)["findings"]
    lines = {
        code: {name: f["example_lines"] for name, f in found.items()} for code, found in findings.items()
    }
    assert lines == {
        "verdict-contradicts-exit": {"lied": [1, 2]},
        "unexplained-failures": {"silent": [5, 6]},
        "misreported": {"boast": [7]},
    }


def test_controls_and_intents_enter_no_rate(tmp_path):
    rows = [row(goal="sound")] * 20 + [row(True, "sound", control=True), row(False, "sound", control=True)]
    rows += [
        row(True, "empty", control=True),
        {"intent": "paid"},
        {"intent": "lost"},
        row(False, receipt="paid"),
    ]
    figures = figures_of(tmp_path, rows)
    assert (figures["totals"]["passed"], figures["totals"]["failed"], figures["ledger"]["other"]) == (
        20,
        1,
        5,
    )
    assert figures["findings"]["never-fails"]["sound"]["control"] == "caught"
    assert (subjects(figures, "control-passed"), subjects(figures, "missing-receipt")) == (
        ["empty"],
        ["lost"],
    )


def test_fix_first_prefers_recent_failures_then_goals_blocked(tmp_path):
    def failing(module, goal, ts="2026-01-03"):
        return row(False, goal, why=f"ModuleNotFoundError: No module named '{module}'", ts=ts)

    rows = [failing("fixed", "old", "2026-01-01")] * 300 + [failing("stale", "forgotten", "2026-01-01")]
    rows += [row(True, "old", ts="2026-01-02")] * 200
    rows += (
        [failing("narrow", "one")] * 3
        + [failing("wide", goal) for goal in "xyz"]
        + [failing("most", "m")] * 4
    )
    ranking = figures_of(tmp_path, rows)["failures"]["fix_first"]
    assert [(e["text"].split("'")[1], e["recent_rows"], e["goals_blocked"]) for e in ranking] == [
        ("most", 4, 1),
        ("wide", 3, 3),
        ("narrow", 3, 1),
        ("stale", 0, 1),
    ]


def test_long_tails_fold_and_still_sum(tmp_path):
    words = ("".join("ghijklmnop"[int(digit)] for digit in str(n)) for n in range(1500))
    figures = figures_of(tmp_path, [row(False, task=word, why=f"Error: {word} broke") for word in words])
    for view in ("first_lines", "signatures"):
        groups = figures["failures"][view]
        assert (sum(g["rows"] for g in groups.values()), groups["other"]["rows"]) == (1500, 500)
    goal = figures["goals"]["g"]
    assert sum(task["rows"] for task in goal["by_task"].values()) + goal["other_tasks"]["rows"] == 1500
    assert sum(s["rows"] for s in goal["by_signature"].values()) + goal["other_signatures"]["rows"] == 1500
