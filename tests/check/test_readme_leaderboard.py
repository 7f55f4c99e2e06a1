"""The marked block of a README, which `check` holds to the ledger. The rows are synthetic."""

import pytest
from markdown_it import MarkdownIt

from hostile import PRINTABLE
from support import read_page, row, run, write_ledger

BLOCK = "<!-- ledgerpress:leaderboard -->\n<!-- /ledgerpress:leaderboard -->\n"


def project(folder, passes):
    rows = [
        row(task < count, "g", f"t{task}", agent) for agent, count in passes.items() for task in range(10)
    ]
    write_ledger(folder / "content" / "ledger.jsonl", rows)
    return folder / "README.md"


def check(folder, *options, expect=0):
    done = run("check", "README.md", *options, cwd=folder, expect=expect)
    return done.out + done.err


@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_the_block_follows_the_ledger_in_order_and_members(tmp_path, newline, encoding):
    readme = project(tmp_path, {"ada": 10, "bo": 1})
    readme.write_text(f"# Café\n\n{BLOCK}\nThe end.\n", encoding, newline=newline)
    assert "README.md:3: The leaderboard here is not the ledger's" in check(tmp_path, expect=1)
    assert "rewrote the leaderboard" in check(tmp_path, "--fix")
    assert "| 1 | `ada` | 100.0% | 72.2% to 100.0% | 10 of 10 | 10 |\n| 2 | `bo` |" in readme.read_text(
        encoding
    )
    assert "the leaderboard is the ledger's" in check(tmp_path)

    project(tmp_path, {"bo": 2, "cy": 10})
    check(tmp_path, expect=1)
    check(tmp_path, "--fix")
    text = readme.read_bytes().decode(encoding)
    assert text.count("\n") == text.count(newline)
    assert (text[:6], text.split()[-1], "ada" in text) == ("# Café", "end.", False)
    assert text.index("| `cy`") < text.index("| `bo`")


def test_a_formatter_may_pad_the_table_but_nobody_may_edit_it(tmp_path):
    readme = project(tmp_path, {"ada": 10, "bo": 1})
    readme.write_text(BLOCK)
    check(tmp_path, "--fix")
    text = readme.read_text()
    readme.write_text(text.replace(" | ", "    | ").replace("|:--", "| :------ ").replace(". ", ".\n"))
    check(tmp_path)
    readme.write_text(text.replace("1 of 10", "2 of 10"))
    check(tmp_path, expect=1)


def test_markers_in_code_are_left_alone_and_half_a_pair_is_named(tmp_path):
    readme = project(tmp_path, {"ada": 10, "bo": 1})
    readme.write_text(f"```\n{BLOCK}```\n")
    check(tmp_path)
    readme.write_text(text := BLOCK.splitlines()[0] + "\nMy own words.\n")
    assert "Add the one that is missing" in check(tmp_path, "--fix", expect=1)
    assert readme.read_text() == text


def test_names_stay_text(tmp_path):
    names = [*PRINTABLE[:7], "a|b", BLOCK.splitlines()[1]]
    readme = project(tmp_path, dict.fromkeys(names, 5))
    readme.write_text(BLOCK)
    check(tmp_path, "--fix")
    check(tmp_path)
    (tmp_path / "index.html").write_text(
        MarkdownIt().enable("table").render(readme.read_text("utf-8")), "utf-8"
    )
    page = read_page(tmp_path)
    assert ([name for name in names if name not in page.text], page.links) == ([], [])


def test_the_block_says_what_a_pass_costs(tmp_path):
    rows = [
        row(task < 5 and agent == "ada", "g", f"t{task}", agent, cost=0.1)
        for agent in ("ada", "bo")
        for task in range(10)
    ]
    write_ledger(tmp_path / "content" / "ledger.jsonl", rows)
    (readme := tmp_path / "README.md").write_text(BLOCK)
    check(tmp_path, "--fix")
    table = [line.split("|")[-2].strip() for line in readme.read_text().splitlines() if line.startswith("|")]
    assert table == ["Cost per pass", "--:", "$0.20", "no pass"]
