import json

import pytest

from support import row, run, write_ledger


@pytest.fixture
def project(tmp_path):
    write_ledger(tmp_path / "content" / "ledger.jsonl", [row()])
    return tmp_path


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("titel = 'x'", "'titel' is not known. Did you mean 'title'?"),
        ("[thresholds]\nnever_fail_rows = 3", "Did you mean 'never_fails_rows'?"),
        ("[thresholds]\npages = 0", "'thresholds.pages' must be a whole number above 0"),
        ("[thresholds]\npages = true", "'thresholds.pages' must be"),
        ("[thresholds]\ndominates_share = 5", "at most 1"),
        ("[thresholds]\npages = '30'", "without quotes"),
        ("title = 'x'\rsynthetic = true\r", "CR alone"),
        ("```toml\ntitle = 'x'\n```", "Remove the ```"),
        ("title\N{NO-BREAK SPACE}= 'x'", "no-break space"),
        ("synthetic = 'yes'", "true or false"),
        ("[fields]\npased = 'ok'", "Did you mean 'passed'?"),
        ("[verdicts]\nkeep = 'passed'", "Did you mean 'pass'?"),
        ("[[causes]]\ncause = 'x'\nblame = 'task'", "Give exactly one"),
        ("[[causes]]\ncause = 'x'\nblame = 'task'\nmatches = '('", "'causes[1].matches' is not a regular"),
        ("[[causes]]\ncause = 'x'\nblame = 'env'\ncontains = 'y'", "'causes[1].blame' cannot be 'env'"),
        ("[causes]\ncause = 'x'", "[[causes]]"),
        (
            "[[finding_notes]]\nfinding = 'never-fail'\nsubject = 'g'\ntext = 'x'",
            "Did you mean 'never-fails'?",
        ),
        ("site_url = 'javascript:alert(1)'", "'site_url' must be"),
        ('ledger = "C:\\work\\x"', "line 1"),
    ],
)
def test_a_bad_setting_is_named(project, text, words):
    (project / "ledgerpress.toml").write_bytes(text.encode())
    error = run("report", cwd=project, expect=2).err
    assert "ledgerpress.toml" in error
    assert words in error


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--field", "gaol=name"], "Did you mean 'goal'?"),
        (["--field", "goal"], "NAME=PATH"),
        (["--field", "goal=a", "--field", "goal=b"], "twice"),
        (["--verdict", "keep=good"], "pass, fail, untested"),
        (["nothing.jsonl"], "No ledger at nothing.jsonl"),
    ],
)
def test_a_bad_option_is_named(project, args, words):
    assert words in run("report", *args, cwd=project, expect=2).err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_as_editors_save_them(project, encoding):
    (project / "ledgerpress.toml").write_bytes("title = 'Café'\r\n".encode(encoding))
    assert run("report", cwd=project).out.startswith("Café")


def test_settings_in_pyproject_with_options_laid_over_them(tmp_path):
    write_ledger(tmp_path / "project" / "a.jsonl", [{"outcome": "keep", "x": "1", "y": "2"}])
    (tmp_path / "project" / "pyproject.toml").write_text(
        "[tool.ledgerpress]\nledger = ['*.jsonl']\n"
        "fields = {passed = 'outcome', goal = 'x'}\nverdicts = {keep = 'pass'}"
    )
    figures = json.loads(run("-C", "project", "report", "--json", "--field", "goal=y", cwd=tmp_path).out)
    assert figures["goals"]["2"]["passed"] == 1
    (tmp_path / "project" / "ledgerpress.toml").touch()
    assert "Keep one" in run("-C", "project", "report", cwd=tmp_path, expect=2).err


def test_a_note_on_no_finding_is_pointed_out(project):
    write_ledger(project / "content" / "ledger.jsonl", [row(goal="login")] * 20)
    (project / "ledgerpress.toml").write_text(
        "[[finding_notes]]\nfinding='never-fails'\nsubject='logn'\ntext='x'"
    )
    assert "Did you mean 'login'?" in run("report", cwd=project).err
