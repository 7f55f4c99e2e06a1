"""Which rows are current, against ../shared/ledgers/README.md and counts made by hand."""

import json
import random

import pytest

from support import figures_of, row, run, write_ledger


def on(day, passed=True, **more):
    return row(passed, ts=f"2026-{day}T12:00:00Z", **more)


def passes(group):
    return group["passed"], group["tested"]


def by_agent(figures, key="current"):
    return {name: passes(agent) for name, agent in figures[key]["agents"].items()}


def test_gptme_is_its_last_night(real, tmp_path):
    figures = json.loads(run("report", real / "gptme-history/ledger.jsonl", "--json", cwd=tmp_path).out)
    current = figures["current"]
    assert (passes(current), len(current["agents"]), current["runs"]) == ((16, 50), 10, ["20260531_030912Z"])
    assert figures["stale"]["count"] == len(figures["stale"]["agents"]) == 73


def test_ailang_is_its_last_release_in_any_order_of_lines(real, tmp_path):
    lines = (real / "ailang/ledger.jsonl").read_bytes().splitlines()
    in_order = figures_of(tmp_path, lines)
    assert (passes(in_order["current"]), in_order["current"]["runs"]) == ((145, 227), ["0.3.14"])
    random.Random(1).shuffle(lines)
    assert by_agent(figures_of(tmp_path, lines)) == by_agent(in_order)


RUNS = [
    on("03-10", False, run="third"),
    on("03-01", run="first"),
    on("03-01", agent="b", run="first"),
    on("03-05", run="second"),
    on("03-05", False, agent="b", run="second"),
    on("01-01", agent="retired", run="old"),
]


@pytest.mark.parametrize(
    ("rule", "current", "stale"),
    [
        ("latest", {"a": (0, 1), "b": (0, 1)}, {"retired": (1, 1)}),
        ("2 runs", {"a": (1, 2), "b": (1, 2)}, {"retired": (1, 1)}),
        ("6 days", {"a": (1, 2), "b": (1, 2)}, {"retired": (1, 1)}),
        ("90 days", {"a": (2, 3), "b": (1, 2), "retired": (1, 1)}, {}),
        ("all", {"a": (2, 3), "b": (1, 2), "retired": (1, 1)}, {}),
    ],
)
def test_each_rule(rule, current, stale, tmp_path):
    figures = figures_of(tmp_path, RUNS, "--current", rule)
    assert (by_agent(figures), by_agent(figures, "stale")) == (current, stale)
    assert figures["rules"]["current"] == rule


def test_without_runs_each_agent_has_its_own_last_week(tmp_path):
    lines = [on("03-01"), on("03-02", False), on("03-08"), on("02-20", agent="b"), on("02-21", agent="b")]
    assert by_agent(figures_of(tmp_path, lines)) == {"a": (1, 2), "b": (2, 2)}


def test_rows_with_no_time_are_not_old_unless_some_dated_rows_are(tmp_path):
    lines = [on("03-08"), row(None), row(False)]
    assert figures_of(tmp_path, lines)["current"]["is_every_row"]
    current = figures_of(tmp_path, [on("02-01"), *lines])["current"]
    assert (current["rows"], current["undated_left_out"]) == (1, 2)


def test_terminal_bench_keeps_the_untested_trials_that_have_no_time(real, tmp_path):
    report = run("report", real / "terminal-bench/qwen3-32b_all.json", "--json", cwd=tmp_path)
    current = json.loads(report.out)["current"]
    assert (current["passed"], current["rows"]) == (20, 240)


def test_without_times_the_last_line_names_the_run(tmp_path):
    figures = figures_of(tmp_path, [row(run="z"), row(run="z"), row(False, run="a")])
    assert (passes(figures["current"]), figures["stale"]["count"]) == ((0, 1), 0)


def test_without_times_or_runs_every_row_is_current(tmp_path):
    current = figures_of(tmp_path, [row(), row(False), row(None)])["current"]
    assert (passes(current), current["is_every_row"], current["window"]["basis"]) == ((1, 2), True, "all")


def test_the_option_overrules_the_setting_and_a_wrong_rule_is_refused(tmp_path):
    (tmp_path / "ledgerpress.toml").write_text('current = "All"')
    assert passes(figures_of(tmp_path, RUNS)["current"]) == (4, 6)
    assert passes(figures_of(tmp_path, RUNS, "--current", "1 run")["current"]) == (0, 2)
    ledger = write_ledger(tmp_path / "ledger.jsonl", RUNS)
    assert '"14 days"' in run("report", ledger, "--current", "2 weeks", cwd=tmp_path, expect=2).err
    (tmp_path / "ledgerpress.toml").write_text("current = 7")
    assert "'current' must be" in run("report", ledger, cwd=tmp_path, expect=2).err


def test_a_mistyped_year_is_the_first_thing_told_with_its_line(tmp_path):
    lines = [on(f"03-0{day}", agent=agent) for day in range(1, 5) for agent in "abc"]
    lines[4]["ts"] = "2062-03-02T12:00:00Z"
    assert by_agent(figures_of(tmp_path, lines)) == {"b": (1, 1)}
    said = run("report", "ledger.jsonl", cwd=tmp_path)
    first = " ".join(said.out.partition("What you should know")[2].split())
    assert first.startswith("- “Now” depends on 1 row whose date may be mistyped. Line 5 of the ledger is")
    assert ("dated 2062-03-02" in first, "Line 5: its time" in said.err) == (True, True)
    assert figures_of(tmp_path, lines, "--current", "all")["late_rows"] is None


@pytest.mark.parametrize(
    ("days", "late"),
    [
        ([0, 1, 2, 3, 368], 1),
        ([0, 1, 2, 3, 4, 5, 13_000, 20_000], 2),
        ([0] * 5 + [13_000] * 5, 5),
        ([0, 31, 62, 93, 124], None),
        ([0] * 20 + [400] * 5, None),
        ([-7000, 0, 1, 2, 3], None),
    ],
)
def test_a_pause_is_suspect_only_if_it_is_unusual_and_few_rows_follow(tmp_path, days, late):
    found = figures_of(tmp_path, [row(ts=1_780_000_000 + day * 86_400) for day in days])["late_rows"]
    assert (found and found["count"]) == late
