"""Every folder of real results gives the values that ../shared/ledgers/README.md states."""

import json
from collections import defaultdict
from math import comb

import pytest

from support import run


def counts(figures):
    return tuple(figures["totals"][key] for key in ("passed", "failed", "untested"))


def report(*args, cwd):
    return json.loads(run("report", *args, "--json", cwd=cwd).out)


FOLDERS = [
    ("ailang/one-file-per-run", ["--field", "passed=stdout_ok"], (79, 47, 0)),
    ("k8s-ai-bench", [], (956, 241, 3)),
    ("owner-operator/version-7.jsonl", ["--field", "passed=comparePass|promptfooPass"], (27, 17, 0)),
    ("liquid", ["--verdict", "keep=pass", "--verdict", "discard=fail"], (10, 19, 0)),
    ("gptme", [], (260, 304, 0)),
    ("tau-bench", [], (84, 116, 0)),
    ("terminal-bench/qwen3-32b_all.json", [], (20, 205, 15)),
    ("terminal-bench/qwen3-32b_glm4-6.json", [], (21, 132, 7)),
    ("swe-bench", [], (12, 34, 0)),
    ("promptfoo", [], (20, 0, 0)),
    ("junit-enricomi/[!c]*.xml", [], (470, 26, 48)),
    ("junit-go", [], (27, 19, 1)),
    ("junit-jenkins", [], (19, 1, 0)),
    ("ctrf-reporter", [], (5, 2, 3)),
]


@pytest.mark.parametrize(("name", "options", "expected"), FOLDERS, ids=[name for name, _, _ in FOLDERS])
@pytest.mark.slow
def test_read_directly_or_imported_twice(real, tmp_path, name, options, expected):
    assert counts(report(real / name, *options, cwd=tmp_path)) == expected
    run("import", real / name, *options, cwd=tmp_path)
    assert "Appended nothing" in run("import", real / name, *options, cwd=tmp_path).out
    imported = report("--strict", cwd=tmp_path)
    assert counts(imported) == expected
    assert (imported["rules"]["fields"], imported["about"]["input"]) == ({}, {})
    assert bool(imported["runs"]) == (name == "liquid")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ailang/one-file-per-run", ["'compile_ok'", "'stdout_ok'", "--field passed="]),
        ("owner-operator/version-7.jsonl", ["jsonl:31", "--field 'passed=comparePass|promptfooPass'"]),
        ("liquid", ["'discard' (16), 'keep' (10)", "--verdict"]),
        ("junit-enricomi", ["corrupt-xml.xml:11", "cut off"]),
        ("../synthetic/totals-only-snapshot.json", ["totals and no rows", "ledgerpress snapshot --adopt"]),
    ],
)
def test_what_needs_an_answer_is_refused(real, tmp_path, name, words):
    refusal = run("import", real / name, cwd=tmp_path, expect=2).err
    assert [word for word in words if word not in refusal] == []
    assert list(tmp_path.iterdir()) == []


def test_tau_bench_trials_give_the_published_pass_k(real, tmp_path):
    run("import", real / "tau-bench", cwd=tmp_path)
    cells = defaultdict(list)
    for row in map(json.loads, (tmp_path / "content" / "ledger.jsonl").read_bytes().splitlines()):
        cells[row["goal"], row["task"], row["agent"]].append(row["passed"])
    rates = [
        sum(comb(sum(cell), k) / comb(len(cell), k) for cell in cells.values()) / 50 for k in (1, 2, 3, 4)
    ]
    assert (len(cells), [round(rate, 3) for rate in rates]) == (50, [0.420, 0.273, 0.220, 0.200])


def test_inspect_agrees_with_each_header_that_has_its_samples(real, tmp_path):
    accuracies = {
        "*mj7khqpMM4GBCfVQozKgzB.eval": (8, 2, 0),
        "*dPiJifoWeEQBrfWsAopzWr.eval": (0, 0, 10),
        "*_popularity.json": (2, 1, 0),
        "log_streaming.eval": (3, 1, 0),
        "log_formats.eval": (0, 1, 0),
        "log_formats.json": (0, 1, 0),
    }
    assert {name: counts(report(real / "inspect" / name, cwd=tmp_path)) for name in accuracies} == accuracies
    empty = report(real / "inspect" / "*no-samples.json", cwd=tmp_path)
    assert empty["totals"]["pass_rate"] is None
    assert "gives 3 for samples, and its records give 0" in empty["about"]["input"]["converted"]["remarks"][1]


def test_three_jenkins_headers_disagree(real, tmp_path):
    assert run("import", real / "junit-jenkins", "--dry-run", cwd=tmp_path).err.count("its header gives") == 3


def test_the_ctrf_examples_agree_with_their_summaries(real, tmp_path):
    summaries = [
        json.loads(path.read_bytes())["results"]["summary"]
        for path in (real / "ctrf-spec").glob("examples/*")
    ]
    figures = report(real / "ctrf-spec", cwd=tmp_path)
    assert counts(figures)[:2] == tuple(sum(each[key] for each in summaries) for key in ("passed", "failed"))
    assert (
        "No results were found in schema/ctrf.schema.json"
        in figures["about"]["input"]["converted"]["remarks"][-1]
    )
