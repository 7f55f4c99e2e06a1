"""What only Windows does. On Linux, `make test-windows` runs these under Wine."""

import json
import sys
import time
from contextlib import contextmanager

import pytest

from fake_secrets import TOKEN
from recording import RECORD, lines_of, python
from support import row, run, site_figures, write_ledger

AWKWARD = [
    "a&ver",
    "a|b",
    "x > out.txt",
    "a^b",
    "(a) !b!",
    'say "hi" & ver',
    "C:\\a b\\",
    "",
    "a,b=c",
]


@pytest.fixture
def shim(tmp_path, monkeypatch):
    """A program on PATH that is a .cmd file, as npm is, and that prints its arguments."""
    folder = tmp_path / "my tools"
    folder.mkdir()
    (folder / "echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    (folder / "tool.cmd").write_text(f'@"{sys.executable}" -S "%~dp0echo.py" %*\n')
    monkeypatch.setenv("PATH", str(folder), prepend=";")
    return "tool"


@pytest.mark.parametrize("argument", AWKWARD)
def test_an_argument_reaches_a_cmd_shim_as_it_is(tmp_path, shim, argument):
    run(*RECORD, "--", shim, argument, "last", cwd=tmp_path)
    assert lines_of(tmp_path)[0]["why"].strip() == f"exit=0 {json.dumps([argument, 'last'])}"


@pytest.mark.parametrize(("argument", "said"), [("a\nver", "a line break"), ("%PATH%", "%PATH%")])
def test_what_cannot_reach_a_cmd_shim_is_refused_before_it_runs(tmp_path, shim, argument, said):
    assert said in run(*RECORD, "--", shim, argument, cwd=tmp_path, expect=2).err
    assert not (tmp_path / "content").exists()


@pytest.mark.parametrize(
    "script",
    [
        "@no-such-checker\n@exit /b %errorlevel%",
        "@exit /b 9009",
        "@echo 'x' is not recognized as a command\n@exit /b 1",
    ],
)
def test_a_missing_checker_has_caught_no_control(tmp_path, script):
    (tmp_path / "check.cmd").write_text(script)
    run(*RECORD, "--control", "--", tmp_path / "check.cmd", cwd=tmp_path, expect=1)
    assert lines_of(tmp_path)[0]["passed"] is None


@pytest.mark.parametrize(("text", "code"), [("a b", 0), ("a", 1)])
def test_the_advised_cmd_keeps_inner_quotes(tmp_path, text, code):
    (tmp_path / "same.py").write_text("import sys; sys.exit(sys.argv[1:] != [input().strip()])")
    pipeline = f'echo {text}| "{sys.executable}" -S same.py "a b"'
    assert (
        'cmd /c "..."' in run(*RECORD, "--observe", pipeline, "--", *python(""), cwd=tmp_path, expect=2).err
    )
    run(*RECORD, "--observe", f'cmd /c "{pipeline}"', "--", *python(""), cwd=tmp_path, expect=code)
    run(*RECORD, "--", "cmd", "/c", pipeline, cwd=tmp_path, expect=code)


@contextmanager
def held_until_refused(path, monkeypatch):
    """Holds a file open, as a virus scanner does, until the command has been refused once and waits."""
    sleep, waited = time.sleep, []

    def let_go(seconds):
        if sys._getframe(1).f_globals["__name__"].endswith("held_files"):
            waited.append(seconds)
            file.close()
        sleep(seconds)

    with path.open("rb") as file:
        monkeypatch.setattr(time, "sleep", let_go)
        yield
    assert waited


def test_a_file_held_open_for_a_moment_does_not_fail_the_build(tmp_path, monkeypatch):
    ledger = write_ledger(tmp_path / "content" / "ledger.jsonl", [row()])
    run("build", cwd=tmp_path)
    write_ledger(ledger, [row(), row(False)])
    with held_until_refused(tmp_path / "site" / "index.html", monkeypatch):
        run("build", cwd=tmp_path)
    assert site_figures(tmp_path / "site")["totals"]["rows"] == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["content", "site"]
    run("verify", "site", cwd=tmp_path)


def test_a_ledger_held_open_for_a_moment_is_still_redacted(tmp_path, monkeypatch):
    ledger = write_ledger(tmp_path / "content" / "ledger.jsonl", [row(why=TOKEN)])
    with held_until_refused(ledger, monkeypatch):
        run("redact", cwd=tmp_path)
    assert TOKEN not in ledger.read_text()
