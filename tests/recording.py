"""What the tests of `record` share."""

import json
import os
import shlex
import sys
import time

import pytest

from support import run

RECORD = ["record", "--goal", "g", "--task", "t"]
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals or limits")


def python(script):
    return [sys.executable, "-S", "-c", script]


def observer(script):
    return ["--observe", shlex.join(python(script))]


def record(folder, script, *options, expect=0):
    return run(*RECORD, *options, "--", *python(script), cwd=folder, expect=expect)


def lines_of(folder):
    return [json.loads(line) for line in (folder / "content" / "ledger.jsonl").read_bytes().split(b"\n")[:-1]]


def figures_in(folder):
    return json.loads(run("report", "--json", cwd=folder).out)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
