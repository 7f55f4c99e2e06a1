"""Text that must stay text."""

from support import row

PRINTABLE = [
    "<script>window.attacked=1</script>",
    "<img src=x onerror=window.attacked=1>",
    '"><svg onload=window.attacked=1>',
    "</title></pre></table></script>",
    "[link](javascript:window.attacked=1)",
    "![image](missing.png)",
    "**bold** _it_ `code` ~~gone~~ __init__",
    "# heading {: onclick=window.attacked=1 }",
    "{{ 7*7 }} {% raise %} {# x #}",
    '--8<-- "ledger.jsonl"',
    "a | b | c",
    "&amp; &lt; &#60; \\* \\\\",
    "1. (c) --> 1/2 ...",
    "$A_$B \\frac",
    "_underscored",
    "=cmd|' /C calc'!A0",
    "@SUM(1)",
    "a;=1+1",
    "::error::boom ##[error]boom",
    "--- title: x",
    "../x",
    "index",
    "index.html",
    "CON",
    "A",
    "a",
    "a/b~c",
    "rows",
    "😀 é עברית",
    "漢" * 500,
    "漢" * 499 + "字",
]
INVISIBLE = [
    "\x1b[31mred\x1b]0;title\x07",
    "nul\x00",
    "two\nlines\ttab",
    "\u202eevil",
    "lone\ud800",
    "\x02wzxhzdk:0\x03",
]
NAMES = PRINTABLE + INVISIBLE


def hostile_rows():
    rows = []
    for day, name in enumerate(NAMES):
        common = {"goal": name, "task": name, "agent": name, "run": name, "stage": name}
        rows.append(row(False, **common, why=f"Error: {name}", ts=1_790_000_000 + day * 86_400))
        rows.append(row(True, **common, why=name, ts=1_790_100_000 + day * 86_400))
    # Suspects and hopeless goals are named in charts and sentences.
    for verdict, name in (
        (True, PRINTABLE[0]),
        (True, "$A_$B"),
        (False, PRINTABLE[1]),
        (False, INVISIBLE[0]),
    ):
        rows += [row(verdict, f"{name}!", name, name, why=name)] * 20
    return rows
