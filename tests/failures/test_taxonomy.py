"""The taxonomy on small invented outputs. Expected causes are model-labelled."""

import hashlib
import re

import pytest

from ledgerpress.failures import Classifier, exit_code, strip_colour
from ledgerpress.failures.agent_runs import AGENT_RUN_RULES
from ledgerpress.model.rules import BLAMES, CauseRule

diagnose = Classifier().diagnose


def traceback(exception, *files):
    frames = "".join(f'  File "{file}", line 7, in main\n    step()\n' for file in files)
    return f"Traceback (most recent call last):\n{frames}{exception}\n"


def pytest_report(file, exception):
    return (
        f"____ test_total ____\n\n    def test_total():\n>       total()\nE       {exception}\n\n"
        f"{file}:9: Error\n---- Captured stderr call ----\n"
        + traceback("ModuleNotFoundError: No module named 'optional'", "plugin.py")
        + "==== 1 failed in 0.1s ===="
    )


DECODER = "/usr/lib/python3.11/json/decoder.py"
BAD_JSON = "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)"
NO_YAML = "ModuleNotFoundError: No module named 'yaml'"

RULE_EXAMPLES = {
    "no-output": ["", " \r\n\t", "exit=1", "exit=-9 \n", "\x1b[0m", "\0\x07"],
    "assertion": [
        traceback("AssertionError", "check_a.py"),
        "AssertionError: expected no timeout, got HTTP 429",
        "FAILED tests/test_a.py::test_timeout[a - b] - assert 429 == 200",
        "expected 'command not found' in stderr",
        pytest_report("tests/test_a.py", "assert 1 == 2"),
        "FAIL src/a.test.js\n  ● Subscription Billing\n\n    expect(a).toBe(b)\n\nTests: 1 failed, 2 total",
        "org.opentest4j.AssertionFailedError: no\n\tat a.B.c(B.java:1)\nCaused by: java.net.ConnectException",
        "thread 'a' panicked at src/lib.rs:4:5:\nassertion `left == right` failed\n  left: 1",
        traceback("AssertionError: it crashed:", "check_a.py") + traceback(NO_YAML, "solution.py"),
    ],
    "test-report": ["--- FAIL: TestA (0.00s)\n    a_test.go:12: status 429\nFAIL\nFAIL\texample/a\t0.1s"],
    "reported-failure": [
        "FAIL: Subscription Billing shows rate limit exceeded",
        traceback(NO_YAML, "solution.py") + "FAIL: nothing was printed",
    ],
    "output-mismatch": ["regex not found: 'timeout'", "run failed: exit status 1\n3c3\n< a\n---\n> b"],
    "expected-and-got": ["login: got HTTP 429, want 200", "the second call should return status 429"],
    "missing-module": [
        traceback(NO_YAML, "check_a.py"),
        "Error: Cannot find module 'left-pad'\n    at load (node:internal/modules/cjs/loader:1:2)",
        "/usr/bin/python3: No module named pytest",
    ],
    "missing-program": [
        "exit=127 bash: line 3: jq: command not found",
        "sh: 1: gcc-12: not found",
        "The term 'rg' is not recognized as the name of a cmdlet, function, or operable program.",
        'exec: "helm": executable file not found in $PATH',
    ],
    "missing-check": ["python: can't open file '/a/check_b.py': [Errno 2] No such file or directory"],
    "unparsed-output": [
        traceback(BAD_JSON, "check_a.py", DECODER),
        "could not parse output",
        "SyntaxError: Unexpected end of JSON input\n"
        "    at JSON.parse (<anonymous>)\n    at f (/a/verify.js:1:2)",
    ],
    "rate-limit": [
        traceback("openai.RateLimitError: slow down", "/v/site-packages/openai/client.py"),
        "Error code: 400 - {'error': {'message': 'Your credit balance is too low.'}}",
        "HTTP 429",
    ],
    "timeout-exception": [traceback("subprocess.TimeoutExpired: after 3 s", "check_a.py", "subprocess.py")],
    "crash-in-check": [
        traceback("KeyError: 'rate limit exceeded'", "C:\\run\\verify.py"),
        traceback("AssertionError", "check_a.py")
        + "\nDuring handling of the above exception, another exception occurred:\n\n"
        + traceback("NameError: name 'log' is not defined", "check_a.py"),
        pytest_report("tests/test_a.py", "KeyError: 'a'"),
        '  File "check_a.py", line 2\n    )\n    ^\nSyntaxError: unmatched',
        "TypeError: x is not a function\n    at main (/a/check-b.js:3:4)",
    ],
    "syntax-error": [
        traceback("SyntaxError: invalid syntax", "check_a.py", "solution.py"),
        "a.c:3:1: error: expected ';' before '}' token",
    ],
    "undefined-name": ["# a\n./a_test.go:3:2: undefined: total"],
    "type-error": ["   Compiling a\nerror[E0308]: mismatched types\nerror: could not compile `a`"],
    "out-of-resources": ["write: no space left on device"],
    "network": ["localhost:80: connection refused"],
    "timeout": ["timeout after 30s", "FAIL: timed out", "test_timeout"],
    "exception-with-trace": [
        traceback("KeyError: 'a'", "check_a.py", "solution.py"),
        traceback("KeyError: 'a'", "/checks/solution.py"),
        traceback("KeyError: 'a'", "shop/checkout.py"),
        traceback("KeyError: 'a'", "/v/site-packages/lib/checks.py"),
        traceback("KeyboardInterrupt", "check_a.py"),
        traceback(BAD_JSON, "check_a.py", "solution.py", DECODER),
        pytest_report("src/total.py", "KeyError: 'a'"),
        "Error: Cannot find module './solution'\n    at load (node:internal/modules/cjs/loader:1:2)",
    ],
    "exception": ["KeyError: 'timeout'", "Traceback (most recent call last):", "panic: boom\n\ngoroutine 1"],
    "signal": ["Segmentation fault (core dumped)"],
    "permission": ["bash: ./run.sh: Permission denied"],
    "missing-file": ["python: can't open file 'solution.py': [Errno 2] No such file or directory"],
    "usage": ["usage: tool FILE"],
    "tool-call": ["invalid tool call"],
    "runtime-error": ["Error: execution failed: division by zero"],
    "called-wrong": ["the total is incorrect"],
    "not-found": ["Queue 'a' does not exist"],
    "exit-status": ["Failed", "make: exit status 2"],
    "unclassified": ["Subscription Billing", "line 429 of the quota page", "ran with timeout=30"],
}


@pytest.mark.parametrize(
    ("rule", "why"), [(rule, why) for rule, whys in RULE_EXAMPLES.items() for why in whys]
)
def test_rule(rule, why):
    assert diagnose(why).rule == rule


def test_every_rule_has_an_example_and_a_sentence():
    rules = Classifier().rules
    assert [rule.id for rule in rules if rule not in AGENT_RUN_RULES] == list(RULE_EXAMPLES)
    assert all(rule.description.endswith(".") and rule.blame in BLAMES for rule in rules)


def test_only_these_rules_excuse_the_task():
    excuses = {rule.id: rule.blame for rule in Classifier().rules if rule.blame in ("checker", "environment")}
    assert excuses == {
        "missing-module": "environment",
        "missing-program": "environment",
        "missing-check": "environment",
        "rate-limit": "environment",
        **dict.fromkeys(("provider-quota", "unknown-model", "authentication", "sandbox"), "environment"),
        **dict.fromkeys(("provider-unreachable", "connection", "provider-down"), "environment"),
        "unparsed-output": "checker",
        "crash-in-check": "checker",
    }


@pytest.mark.parametrize(
    ("why", "signature"),
    [
        ("took 1.5s, 1,024 rows, -3 left", "took <n>s, <n> rows, <n> left"),
        ("at /srv/a/b.py:3:4: and C:\\x\\y.txt and src/c.rs", "at <path>: and <path> and <path>"),
        ("read/write in std/io", "read/write in std/io"),
        ("see https://a.invalid/b?c=1.", "see <url>."),
        ("at 2026-01-02T03:04:05Z", "at <time>"),
        ("0x7ffe12 9fceb02d web-5d4f8b9c7d-x2x9z", "<id> <id> web-<id>"),
        ("job 123e4567-e89b-12d3-a456-426614174000", "job <id>"),
        ("can't use 'a' or \"b\", it's taken", "can't use '…' or '…', it's taken"),
        ("[1, 2, 3] != ['a']", "[…] != […]"),
        ("[Errno 13] E0308 TS2304 HTTP 503 exit status 2", "[Errno 13] E0308 TS2304 HTTP 503 exit status 2"),
        ("No module named 'boto3.s3'", "No module named 'boto3.s3'"),
        ("'NoneType' object has no attribute 'rows'", "'NoneType' object has no attribute 'rows'"),
        ("a\u2028b\tc\ud800", "a b c\ufffd"),
        (
            "lint errors in a.x: [L100 at a.x:1:2: tab L200 at a.x:3:4: gap]",
            "lint error: L100 at a.x:<n>:<n>: tab",
        ),
    ],
)
def test_masking(why, signature):
    assert diagnose(why).signature == signature


def test_the_complaint_is_found_between_chatter_and_clean_up():
    why = (
        "grader failed: exit status 1\n"
        f"  I fixed this error:\n  {NO_YAML}\n"
        "Checking for missing queues...\nerror: timed out\nERROR: The queue is empty\n"
        "Cleaning up...\nWarning: could not remove a file\nDone."
    )
    assert diagnose(why).signature == "ERROR: The queue is empty"
    assert diagnose(why).first_line == "grader failed: exit status 1"


def test_the_first_line_keeps_the_exit_code_and_the_signature_does_not():
    one, two = diagnose("exit=1 row 5 is bad"), diagnose("exit=2\n\nrow 6 is bad")
    assert (one.first_line, two.first_line) == ("exit=1 row <n> is bad", "exit=2 row <n> is bad")
    assert one.signature_id == two.signature_id


def test_ids_are_the_documented_hashes():
    found = diagnose("exit=1 assert 1")
    assert found.first_line_id == hashlib.sha256(b"exit=1 assert <n>").hexdigest()[:12]
    assert found.signature_id == hashlib.sha256(b"assertion\nassert <n>").hexdigest()[:12]


def test_one_exception_in_two_places_is_two_signatures():
    inside, outside = (diagnose(traceback("KeyError: 1", file)) for file in ("check.py", "main.py"))
    assert inside.signature == outside.signature
    assert inside.signature_id != outside.signature_id


def test_a_users_rule_on_the_signature_keeps_the_id():
    classifier = Classifier(
        [CauseRule("a", "task", contains="absent"), CauseRule("slow", "task", matches="<n>s$")]
    )
    found = classifier.diagnose("timeout after 3s")
    assert (found.cause, found.blame, found.rule) == ("slow", "task", "custom-2")
    assert found.signature_id == diagnose("timeout after 3s").signature_id
    assert [rule.id for rule in classifier.rules[:3]] == ["custom-1", "custom-2", "no-output"]


def test_a_users_rule_elsewhere_in_the_output_splits_the_signature():
    classifier = Classifier([CauseRule("old fixture", "checker", contains="FIXTURE (v1)")])
    plain = classifier.diagnose("FAIL: empty")
    split = classifier.diagnose("using \x1b[1mfixture\x1b[0m (v1)\nFAIL: empty")
    assert plain == diagnose("FAIL: empty")
    assert (split.signature, split.rule) == (plain.signature, "custom-1")
    assert split.signature_id != plain.signature_id
    assert re.fullmatch("[0-9a-f]{12}", split.signature_id)


@pytest.mark.parametrize(
    ("why", "code"),
    [
        ("exit=0", 0),
        ("exit=-9 killed", -9),
        ("exit=2\nno", 2),
        ("said exit=1", None),
        ("exit=0x1", None),
        ("exit=\u0663", None),
        pytest.param("exit=" + "9" * 5000, None, id="huge"),
    ],
)
def test_exit_code(why, code):
    assert exit_code(why) == code


def test_strip_colour():
    assert strip_colour("\x1b[1;31ma\x1b(B\x1b[m \x1b]8;;file:x\x07b\x1b]8;;\x1b\\ [0m") == "a b [0m"
