import gzip
import json
import os
import signal
import subprocess
import sys
import threading

import pytest

import ledgerpress
from fake_secrets import TOKEN
from ledgerpress.ledger.append import appending
from recording import RECORD, figures_in, lines_of, observer, posix_only, python, record, wait_until
from support import COMMAND, row, run, write_ledger

EFFECT = "open('effects', 'a').write('x')"


@pytest.fixture
def ledger(tmp_path):
    return write_ledger(tmp_path / "content" / "ledger.jsonl", [row()])


def writers(folder, script, count):
    command = [sys.executable, "-c", f"import sys, ledgerpress\nme = sys.argv[1]\n{script}"]
    return [subprocess.Popen([*command, str(n)], cwd=folder, stdout=subprocess.PIPE) for n in range(count)]


@pytest.mark.slow
def test_eight_writers_and_a_redactor_lose_no_row(tmp_path, ledger):
    script = "for n in range(200): ledgerpress.record_check(lambda: (True, me * 500), goal=me, task=str(n))"
    running = writers(tmp_path, script, 8)
    wait_until(lambda: ledger.stat().st_size > 5000)
    for _ in range(5):
        with appending(ledger) as appender:
            appender.write([json.dumps(row(why=TOKEN)).encode()])
        assert "Removed secrets from 1 line" in run("redact", cwd=tmp_path).out
    assert [(each.communicate()[0], each.returncode) for each in running] == [(b"", 0)] * 8
    rows = [(each["goal"], each["task"], each["why"]) for each in lines_of(tmp_path) if each["goal"] != "g"]
    assert sorted(rows) == sorted((w, str(n), f"exit=0 {w * 500}") for w in "01234567" for n in range(200))


@posix_only
def test_a_writer_that_waited_follows_a_replaced_file(tmp_path, ledger):
    import fcntl

    def append():
        with appending(ledger) as appender:
            appender.write([b'{"passed": false}'])

    with ledger.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        waiter = threading.Thread(target=append)
        waiter.start()
        waiter.join(0.2)
        assert waiter.is_alive()
        write_ledger(tmp_path / "new", [row(goal="new")]).replace(ledger)
    waiter.join()
    assert lines_of(tmp_path) == [row(goal="new"), {"passed": False}]


def test_killed_writers_have_lost_nothing_that_they_acknowledged(tmp_path, ledger):
    script = (
        "for n in range(10**6):\n"
        "    ledgerpress.record_check(lambda: (True, 'x' * 60_000), goal=me, task=str(n))\n"
        "    print(me, n, flush=True)"
    )
    acknowledged = set()
    for process in writers(tmp_path, script, 2):
        first = process.stdout.readline()
        process.kill()
        with process:
            acknowledged |= {
                tuple(line.decode().split()) for line in [first, *process.stdout] if b"\n" in line
            }
    record(tmp_path, "")
    rows = [(each.goal, each.task) for each in ledgerpress.read_rows(project=tmp_path)]
    assert {("0", "0"), ("1", "0")} <= acknowledged <= set(rows)
    assert rows[0] == rows[-1] == ("g", "t")


@pytest.mark.parametrize("tail", [b'{"passed": tr', b'{"passed": true}'])
def test_a_row_starts_on_a_new_line(tmp_path, ledger, tail):
    before = ledger.read_bytes() + tail
    ledger.write_bytes(before)
    record(tmp_path, "")
    assert json.loads(ledger.read_bytes().removeprefix(before + b"\n"))["why"] == "exit=0"


@posix_only
@pytest.mark.parametrize(("options", "ran"), [([], True), (["--key", "k"], False)])
def test_a_full_disk_acknowledges_nothing_and_starts_no_keyed_effect(tmp_path, ledger, options, ran):
    import resource

    before = ledger.read_bytes()
    done = subprocess.run(
        [*COMMAND, *RECORD, *options, "--", *python(EFFECT)],
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20,) * 2),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (done.returncode, ledger.read_bytes(), (tmp_path / "effects").exists()) == (2, before, ran)
    assert b"Nothing was added" in done.stderr
    assert (b"gave a pass, which is NOT recorded" in done.stderr) == ran


def test_lines_are_appended_all_or_not_at_all(ledger):
    def lines():
        yield from [b'{"passed": true, "why": "%s"}' % (b"x" * 1000)] * 3000
        raise ledgerpress.InputError("the source broke off")

    before = ledger.read_bytes()
    with appending(ledger) as appender, pytest.raises(ledgerpress.InputError, match="broke off"):
        appender.write(lines())
    assert ledger.read_bytes() == before


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(b'{"passed": true}\n', mtime=0), "gzip"),
        ('{"passed": true}\n'.encode("utf-16"), "UTF-16"),
        (b'[\n{"passed": true}\n]\n', "not JSON Lines"),
        (b"passed,goal\ntrue,g\n", "not JSON Lines"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        (b'{"status": "ok"}\n', "no 'passed' field"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_a_row_would_spoil_is_refused(tmp_path, ledger, data, message):
    ledger.write_bytes(data)
    assert message in record(tmp_path, "", expect=2).err
    assert ledger.read_bytes() == data


def test_a_mapping_that_would_misread_the_row_is_refused_with_one_that_works(tmp_path, ledger):
    write_ledger(ledger, [{"status": "fail"}])
    (tmp_path / "ledgerpress.toml").write_text('[fields]\npassed = "status"')
    remedy = record(tmp_path, "", expect=2).err.splitlines()[-1]
    (tmp_path / "ledgerpress.toml").write_text(f"[fields]\n{remedy}")
    record(tmp_path, "")
    record(tmp_path, "", "--set", "status=ok", expect=2)
    assert [each.passed for each in ledgerpress.read_rows(project=tmp_path)] == [False, True]


@pytest.mark.parametrize(("script", "code"), [(EFFECT, 0), (f"{EFFECT}; 1 / 0", 1)])
def test_a_key_runs_once_and_then_repeats_its_result(tmp_path, script, code):
    sees_intent = f"assert b'intent' in open('content/ledger.jsonl', 'rb').read(); {script}"
    record(tmp_path, sees_intent, "--key", "pay-10", expect=code)
    assert "Not run again" in record(tmp_path, script, "--key", "pay-10", expect=code).err
    assert (tmp_path / "effects").read_text() == "x"
    intent, receipt = lines_of(tmp_path)
    assert intent["intent"] == receipt["receipt"] == "pay-10"
    record(tmp_path, script, "--key", "pay-1", expect=code)
    assert (tmp_path / "effects").read_text() == "xx"


def test_racers_run_each_key_once(tmp_path):
    script = (
        "for n in range(40):\n"
        "    try: ledgerpress.record_check(lambda: not print(n), goal='g', task='t', key=str(n))\n"
        "    except ledgerpress.EvidenceError: pass"
    )
    effects = [int(n) for each in writers(tmp_path, script, 4) for n in each.communicate()[0].split()]
    assert sorted(effects) == list(range(40))
    assert len(lines_of(tmp_path)) == 80


@pytest.mark.parametrize("key", ['é/"\\', "é", "plain"])
def test_a_key_is_found_in_any_segment_however_it_was_written(tmp_path, key):
    (tmp_path / "ledgerpress.toml").write_text('ledger = "l-*"')
    receipt = json.dumps(row(receipt=key)).replace("/", "\\/").encode()
    (tmp_path / "l-2.jsonl.gz").write_bytes(gzip.compress(receipt))
    last = write_ledger(tmp_path / "l-10.jsonl", [row(why='"receipt": "other"', intent="other")])
    assert not ledgerpress.record_check(lambda: True, goal="g", task="t", key=key, project=tmp_path).ran
    assert ledgerpress.record_check(lambda: True, goal="g", task="t", key="other", project=tmp_path).ran
    assert last.read_bytes().count(b"\n") == 3


@posix_only
def test_a_key_without_a_receipt_is_refused_and_listed_until_settled(tmp_path):
    script = f"import os; {EFFECT}; os.kill(os.getppid(), 9)"
    killed = subprocess.run([*COMMAND, *RECORD, "--key", "k", "--", *python(script)], cwd=tmp_path)
    assert killed.returncode == -signal.SIGKILL
    assert "may have landed" in record(tmp_path, EFFECT, "--key", "k", expect=1).err
    settle = ["--key", "k", "--settle"]
    assert (
        "still unsettled" in record(tmp_path, EFFECT, *settle, "--observe", "no-such-program", expect=1).err
    )
    assert list(figures_in(tmp_path)["findings"]["missing-receipt"]) == ["k"]
    record(tmp_path, EFFECT, *settle, *observer("open('effects')"))
    assert "missing-receipt" not in figures_in(tmp_path)["findings"]
    record(tmp_path, EFFECT, "--key", "k")
    assert (tmp_path / "effects").read_text() == "x"
