"""The commits between which a cell broke, and those that each run tested."""

from support import figures_of, row

HISTORIES = {
    "broke": "PPFFF",
    "broke too": "PPFFF",
    "broke later": "PPPPF",
    "flaky": "PFPPF",
    "mended": "PPFFP",
    "never passed": "FFFFF",
    "no longer run": "PF",
}
ROWS = [
    row(result == "P", task=task, run=f"r{n}", commit=f"c{n}", ts=f"2026-03-0{n + 1}T10:00:00Z")
    for task, results in HISTORIES.items()
    for n, result in enumerate(results)
]


def ranges(figures):
    listed = figures["regressions"]["listed"]
    return [(one["before"], one["after"], [each["task"] for each in one["first_tasks"]]) for one in listed]


def test_only_steady_cells_that_still_fail_name_a_commit_in_any_order_of_lines(tmp_path):
    for rows in (ROWS, ROWS[::-1]):
        figures = figures_of(tmp_path, rows)
        assert ranges(figures) == [("c3", "c4", ["broke later"]), ("c1", "c2", ["broke", "broke too"])]
        commits = {
            name: (run["commits"]["before"], run["commits"]["after"]) for name, run in figures["runs"].items()
        }
        assert commits == {"r0": (None, "c0"), **{f"r{n}": (f"c{n - 1}", f"c{n}") for n in range(1, 5)}}


def test_no_commit_is_blamed_where_it_also_passed_or_nothing_fails(tmp_path):
    assert ranges(figures_of(tmp_path, [row(commit="a"), row(False, commit="a")])) == []
    assert ranges(figures_of(tmp_path, [row(commit="a"), row(commit="b")])) == []


def test_a_push_that_finishes_before_the_one_ahead_of_it_is_still_the_one_named(tmp_path):
    finished = [(1001, True), (1003, False), (1002, True), (1004, False)]
    rows = [
        row(passed, run=str(run), commit=f"c{run}", ts=f"2026-03-01T10:0{minute}:00Z")
        for minute, (run, passed) in enumerate(finished)
    ]
    figures = figures_of(tmp_path, rows)
    assert ranges(figures) == [("c1002", "c1003", ["t"])]
    assert figures["runs"]["1003"]["commits"]["before"] == "c1002"
