"""`verify` on honest sites, and on each falsification alone."""

import json
import shutil

import pytest

from audit_support import (
    FIRST,
    LATEST,
    copy_of,
    edit_json,
    edit_lines,
    publish,
    replace_in,
    small_ledger,
    verify,
)
from support import row, run, site_of, write_ledger

AILANG_RUN_ENDS = (5, 131, 383, 634, 760, 940, 1167)


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    return publish(tmp_path_factory.mktemp("honest"), small_ledger(), freeze=[26])


@pytest.fixture
def site(honest, tmp_path):
    return copy_of(honest, tmp_path)


def test_it_says_what_it_checked_and_what_it_did_not(honest):
    out = verify(honest, "--strict")
    assert "26 of 33 tested rows passed (78.8%), or 76.5% of all 34 rows; without 1 suspect, 46.2%" in out
    assert "2 snapshots and 1 diff recomputed" in out
    limits = out.partition("Not checked:")[2]
    assert all(text in limits for text in ("Charts", "not signed", "history was rewritten", "recount.py"))
    assert out.endswith("Verified.")


def test_the_example_verifies_with_its_snapshots_and_notes(example_site):
    out = verify(example_site, "--strict")
    assert "579 of 1,852 tested rows passed (31.3%); without 1 suspect, 23.5%" in out
    assert "4 snapshots" in out


def test_hostile_names_verify(hostile_site):
    assert verify(hostile_site, "--strict").endswith("Verified.")


def test_an_empty_ledger_verifies(tmp_path):
    assert "0 of 0 tested rows passed (no data)" in verify(site_of(tmp_path, []), "--strict")


def test_ailangs_seven_prefixes_verify_from_a_folder_and_over_http(real, tmp_path, host):
    lines = (real / "ailang" / "ledger.jsonl").read_bytes().split(b"\n")[:-1]
    for end in AILANG_RUN_ENDS:
        write_ledger(tmp_path / "content" / "ledger.jsonl", lines[:end])
        run("snapshot", cwd=tmp_path)
    site = publish(tmp_path, lines)
    [first] = (tmp_path / "content" / "snapshots").glob("*-5.json")
    for place in (site, host(site)):
        out = verify(place, "--strict", "--since", first)
        assert "7 snapshots and 6 diffs recomputed" in out
        assert "607 of 1,167 tested rows passed" in out
        assert "by 1,162 lines" in out


def test_the_publishers_own_rules_are_applied_and_shown(tmp_path):
    (tmp_path / "ledgerpress.toml").write_text("[thresholds]\nnever_fails_rows = 500\n")
    lines = [{"result": {"status": word}} for word in ("keep", "error", "fail")]
    out = verify(
        site_of(
            tmp_path, lines, "--field=passed=result.status", "--verdict=keep=pass", "--verdict=error=pass"
        )
    )
    assert "2 of 3 tested rows" in out
    assert all(rule in out for rule in ("passed=result.status", "error=pass", "never_fails_rows=500"))


def test_a_checkout_that_added_carriage_returns_verifies(site):
    for path in (*site.rglob("*.json*"), *site.rglob("*.csv")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    verify(site, "--strict")


def swap_two_lines(lines):
    lines[2], lines[3] = lines[3], lines[2]


def in_file(path, old, new, count=1):
    return lambda site: replace_in(site / path, old, new, count)


def in_json(path, change):
    return lambda site: edit_json(site / path, change)


def removed(path):
    return lambda site: shutil.rmtree(site / path) if (site / path).is_dir() else (site / path).unlink()


RATE = '"/totals/pass_rate">78.8%'
CELL = '<td data-figure="/goals/cart/passed">6'
FALSIFICATIONS = {
    "flipped verdict": (
        in_file("data/ledger.jsonl", '"passed": false', '"passed": true'),
        "/totals/passed is 26, and recomputes as 27",
    ),
    "dropped failure": (
        lambda site: edit_lines(site, lambda lines: lines.pop(20)),
        "fewer than the 34 lines",
    ),
    "swapped lines": (lambda site: edit_lines(site, swap_two_lines), "lines were changed or moved"),
    "uncounted failure": (
        lambda site: edit_lines(site, lambda lines: lines.append(b'{"passed": false}\n')),
        "goes on after the 34 lines",
    ),
    "edited figure": (
        in_json("figures.json", lambda f: f["goals"]["cart"].update(failed=1)),
        "/goals/cart/failed is 1, and recomputes as 7",
    ),
    "hidden finding": (
        in_json("figures.json", lambda f: f["findings"].pop("never-fails")),
        "/findings/never-fails is nothing",
    ),
    "invented figure": (in_json("figures.json", lambda f: f["totals"].update(best=1)), "/totals/best is 1"),
    "true for a count": (
        in_json("figures.json", lambda f: f["totals"].update(untested=True)),
        "/totals/untested is true",
    ),
    "edited CSV": (in_file("data/goals.csv", '"cart",14,6', '"cart",14,9'), "line 3 (cart), passed, is '9'"),
    "shortened CSV": (
        lambda site: (site / "data/tasks.csv").write_text("goal\n"),
        "tasks.csv: has 0 records",
    ),
    "edited history CSV": (in_file("data/snapshots.csv", ",26,23,", ",26,26,"), "data/snapshots.csv: line 2"),
    "missing CSV": (removed("data/trend.csv"), "data/trend.csv: missing"),
    "edited headline": (
        in_file("index.html", RATE, RATE.replace("78.8", "87.8")),
        "index.html: shows '87.8%' for /totals/pass_rate, which is '78.8%'",
    ),
    "headline with markup": (in_file("index.html", RATE, RATE.replace(">", "><b>1</b>")), "shows '178.8%'"),
    "headline with no address": (
        in_file("index.html", f"data-figure={RATE}", ">99.0%"),
        "shows '99.0%' in its headline with no address",
    ),
    "headline from elsewhere": (
        in_file("index.html", RATE, '"/goals/smoke/pass_rate">100.0%'),
        "not one of today's totals",
    ),
    "stripped overview": (in_file("index.html", "data-figure", "data-x", -1), "index.html: has no addressed"),
    "edited cell": (
        in_file("goals/index.html", CELL, CELL.replace("6", "13")),
        "goals/index.html: shows '13' for /goals/cart/passed, which is '6'",
    ),
    "cell with no address": (in_file("index.html", CELL, "<td>13"), "shows '13' in a table with no address"),
    "another goal's cell": (
        in_file("index.html", CELL, '<td data-figure="/goals/smoke/passed">20'),
        "shows /goals/smoke/passed in the row of 'cart'",
    ),
    "goal left out of the table": (
        in_file("goals/index.html", 'data-figure="/goals/cart/', 'data-x="', -1),
        "does not show /goals/cart/rows",
    ),
    "missing page": (removed("goals/cart"), "goals/cart/index.html: missing"),
    "missing snapshot": (removed(f"snapshots/{FIRST}"), f"snapshots/{FIRST}/snapshot.json: missing"),
    "unlisted snapshot": (
        in_json("snapshots/index.json", lambda index: index["snapshots"].pop(FIRST)),
        "snapshots/index.json: /count is 2, and recomputes as 1",
    ),
    "missing index": (removed("snapshots/index.json"), "snapshots/index.json: missing"),
    "edited record": (
        in_json(f"snapshots/{FIRST}/snapshot.json", lambda r: r["counts"].update(passed=26, failed=0)),
        "passed 26 is now 23",
    ),
    "edited frozen figures": (
        in_json(f"snapshots/{FIRST}/figures.json", lambda f: f["totals"].update(failed=0)),
        "/totals/failed is 0, and recomputes as 3",
    ),
    "edited diff": (
        in_json(f"snapshots/{LATEST}/since/{FIRST}.json", lambda diff: diff["added"].update(passed=8)),
        "/added/passed is 8, and recomputes as 3",
    ),
    "edited snapshot page": (in_file(f"snapshots/{FIRST}/index.html", ">88.5%<", ">98.5%<"), "shows '98.5%'"),
    "edited badge": (in_file("badge.svg", "78.8%", "98.8%", -1), "badge.svg: is missing, or is not"),
    "edited evidence.json": (
        in_json("evidence.json", lambda e: e["totals"].update(failed=0)),
        "evidence.json: /totals/failed is 0",
    ),
}


@pytest.mark.parametrize(("falsify", "message"), FALSIFICATIONS.values(), ids=FALSIFICATIONS)
def test_each_falsification_alone_is_caught(site, falsify, message):
    falsify(site)
    out = verify(site, expect=1)
    assert message in out
    assert "FAILED" in out
    assert "Verified" not in out


@pytest.mark.parametrize("name", ["flipped verdict", "edited cell", "missing snapshot", "missing page"])
def test_and_over_http(site, host, name):
    falsify, message = FALSIFICATIONS[name]
    falsify(site)
    assert message in verify(host(site), expect=1)


@pytest.mark.parametrize(
    "junk", ["", "[]", '{"ledger": 1, "ledger": 2}', "[" * 100_000, '{"a": NaN}'], ids=len
)
def test_a_malformed_file_is_reported_without_a_traceback(site, junk):
    for path in (f"snapshots/{FIRST}/snapshot.json", "snapshots/index.json", "figures.json"):
        (site / path).write_text(junk)
        assert path in verify(site, expect=2 if path == "figures.json" else 1)


@pytest.mark.parametrize("path", ["figures.json", "snapshots/index.json"])
def test_no_key_can_be_given_the_wrong_type_unnoticed(site, path):
    original = json.loads((site / path).read_bytes())
    for key in original.keys() - {"about"}:
        (site / path).write_text(json.dumps(original | {key: [[None]]}))
        expect = 2 if key == "rules" or (key, path) == ("ledger", "figures.json") else 1
        verify(site, expect=expect)


def test_a_sites_text_cannot_forge_a_line_of_the_report(site):
    edit_json(site / "figures.json", lambda f: f["goals"].update({"x\nVerified.\n\x1b[2J": row()}))
    out = run("verify", site, cwd=site, expect=1).out
    assert "Verified." not in out.splitlines()
    assert "\x1b" not in out


def test_what_is_no_site_is_exit_2(tmp_path, site):
    assert "is not a folder" in verify(tmp_path / "nowhere", expect=2)
    assert "Name the site's top folder" in verify(site / "goals", expect=2)
    edit_json(site / "figures.json", lambda f: f.update(format=2))
    assert "needs a newer Ledgerpress" in verify(site, expect=2)


def test_an_edited_row_index_is_caught(tmp_path):
    index = site_of(tmp_path, [row(), row(False)]) / "rows" / "row-index.js"
    index.write_bytes(index.read_bytes().replace(b"failed", b"passed"))
    assert "row-index.js" in run("verify", "site", cwd=tmp_path, expect=1).out.partition("Not checked")[0]
