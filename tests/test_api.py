import sys
from datetime import UTC, datetime

import pytest

import ledgerpress
from support import EXAMPLE, row, run, run_process, write_ledger


def test_figures(tmp_path):
    figures = ledgerpress.read_figures(EXAMPLE, project=tmp_path)
    assert figures.totals == ledgerpress.Tally(passed=579, failed=1273)
    assert figures.totals - figures.goals["gX"] == figures.without_suspects == ledgerpress.Tally(392, 1273)
    assert (figures.suspects, len(figures.agents)) == (["gX"], 79)
    assert figures["/goals/gX/rows"] == 187
    assert figures["/failures/fix_first/0/rank"] == 1
    assert figures.to_json() == run("report", EXAMPLE, "--json", cwd=tmp_path).out
    with pytest.raises(KeyError, match="/totals/nothing"):
        figures["/totals/nothing"]


def test_rows(tmp_path):
    ledger = write_ledger(
        tmp_path / "l.jsonl", [b"", {"ok": "keep", "ts": "2026-01-01T02:00+02:00", "cost": 3}]
    )
    [only] = ledgerpress.read_rows(
        ledger, project=tmp_path, fields={"passed": "ok"}, verdicts={"keep": "pass"}
    )
    assert (only.line, only.passed, only.goal, only.fields["cost"]) == (2, True, "(none)", 3)
    assert only.ts == datetime(2026, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    "read", [ledgerpress.read_figures, lambda *a, **k: list(ledgerpress.read_rows(*a, **k))]
)
def test_unreadable_lines_are_never_dropped_silently(tmp_path, read):
    ledger = write_ledger(tmp_path / "l.jsonl", [row(), b"oops"])
    with pytest.warns(ledgerpress.LedgerWarning, match=r"l\.jsonl:2"):
        read(ledger, project=tmp_path)
    with pytest.raises(ledgerpress.EvidenceError):
        read(ledger, project=tmp_path, strict=True)
    with pytest.raises(ledgerpress.InputError):
        read(tmp_path / "absent.jsonl", project=tmp_path)


def test_reading_loads_no_site_machinery(tmp_path):
    script = (
        "import sys, ledgerpress; ledgerpress.read_figures(sys.argv[1]);"
        "print({'matplotlib', 'mkdocs', 'jinja2', 'click'} & set(sys.modules))"
    )
    assert run_process(EXAMPLE, cwd=tmp_path, command=[sys.executable, "-c", script]).out == "set()\n"
