"""The row explorer, in Chromium."""

import re

import pytest

from hostile import INVISIBLE, NAMES, PRINTABLE
from reading import LARGE, LINES, RUNS, follow, lines_where, listed_lines, reading_site, settled
from support import site_of


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return reading_site(tmp_path_factory.getbasetemp())


@pytest.fixture
def tab(site, host, open_tab):
    tab = open_tab(375)
    tab.goto(f"{host(site)}rows/index.html")
    settled(tab)
    return tab


def test_the_form_filters_and_the_address_keeps_its_state(tab):
    tab.get_by_label("Goal", exact=True).fill("lone\\ud800/~")
    tab.get_by_label("Run", exact=True).fill(RUNS[0])
    tab.select_option("[name=verdict]", "tested")
    before_dates = listed_lines(tab)
    tab.get_by_label("From (UTC)").fill("2026-03-01")
    tab.get_by_label("To (UTC)").fill("2026-03-20")
    expected = lines_where(
        lambda r: (r["goal"], r.get("run")) == (LARGE, RUNS[0]) and r["passed"] is not None
    )
    dated = [n for n in expected if "2026-03-01" <= (LINES[n - 1]["day"] or "") <= "2026-03-20"]
    assert before_dates == expected
    assert listed_lines(tab) == dated != expected
    tab.reload()
    assert listed_lines(tab) == dated
    assert tab.input_value("[name=goal]") == "lone\\ud800/~"
    tab.go_back()
    tab.go_back()
    tab.wait_for_function("!document.querySelector('[name=from]').value")
    assert listed_lines(tab) == expected
    tab.select_option("[name=order]", "latest")
    assert listed_lines(tab) == expected[::-1]
    tab.get_by_role("button", name="Clear all filters").click()
    assert settled(tab).startswith("426 rows: ")


def test_task_agent_and_signature(tab):
    tab.get_by_label("Task", exact=True).fill("t")
    tab.get_by_label("Agent", exact=True).fill(PRINTABLE[0])
    tab.select_option("[name=signature]", label="AssertionError: no")
    assert listed_lines(tab) == lines_where(
        lambda r: (r["task"], r["agent"], r["passed"]) == ("t", PRINTABLE[0], False) and "Assert" in r["why"]
    )


@pytest.mark.parametrize("text", ["É עברית", '"><SVG', "nlines"])
def test_text_is_found_as_it_reads_and_not_as_it_is_escaped(tab, text):
    tab.get_by_label("Text in the line").fill(text)
    assert listed_lines(tab) == lines_where(lambda r: any(text.lower() in str(v).lower() for v in r.values()))


def test_hostile_text_stays_text(tab):
    shown = set()
    for page in range(1, 10):
        follow(tab, f"#verdict=all&page={page}")
        tab.evaluate("document.querySelectorAll('.lp-row details').forEach(fold => fold.open = true)")
        tab.wait_for_selector(".lp-row:last-child pre")
        shown |= set(tab.locator(".lp-row-names a").all_text_contents())
        assert tab.locator("#rows-list :is(img, svg, script, b b)").count() == 0
        assert tab.evaluate("[window.attacked, document.documentElement.scrollWidth]") == [None, 375]
    assert {*(n for n in PRINTABLE if len(n) < 120), "nul\\x00", "two\\nlines\\ttab", "\\u202eevil"} <= shown
    for name in [*NAMES[:4], "%", "%ED%A0", "__proto__", "constructor"]:
        assert follow(tab, f"#{name}={name}&signature={name}&not.{name}=x") == "No row matches."
    assert tab.evaluate("[window.attacked, document.documentElement.scrollWidth]") == [None, 375]


def test_every_line_has_a_permalink(site, tab):
    raw = (site / "data" / "ledger.jsonl").read_text().splitlines()
    for line, kind in ((2, "1 line: 1 unreadable."), (3, "1 line: 1 other."), (6, "1 row: 1 failed.")):
        assert follow(tab, f"#line={line}") == kind
        assert tab.locator(".lp-row pre").last.inner_text() == raw[line - 1]
    assert INVISIBLE[1].replace("\0", "\\x00") in tab.text_content(".lp-row-names")
    tab.goto(tab.url.replace("rows/", "goals/lapsed/"))
    example = tab.locator(".lp-example a.lp-count").first
    line = int(example.text_content())
    example.click()
    assert listed_lines(tab) == [line]


def test_a_bad_or_outdated_address_is_explained(tab):
    for fragment, words in (
        ("#from=2026-02-30", "cannot be read"),
        ("#goal=shaky&count=5", "count of 5, but it now selects 6"),
    ):
        follow(tab, fragment)
        assert words in tab.inner_text("#rows-notice")
    follow(tab, "#goal=shaky&count=6")
    assert not tab.is_visible("#rows-notice")


def test_the_matching_lines_download_as_they_are(site, tab):
    follow(tab, "#goal=shaky")
    with tab.expect_download() as download:
        tab.click("#rows-save")
    assert (
        download.value.path().read_bytes().splitlines()
        == (site / "data/ledger.jsonl").read_bytes().splitlines()[4:10]
    )


def test_a_later_file_is_read_only_as_far_as_the_page_knows_and_another_is_refused(site, tab):
    raw = (site / "data" / "ledger.jsonl").read_bytes()
    answers = [raw + b'{"passed": true}\n', raw.replace(b"shaky", b"shady"), raw[:-500], raw]
    tab.route("**/ledger.jsonl*", lambda route: route.fulfill(body=answers.pop(0)))
    tab.reload()
    assert settled(tab).startswith("426 rows")
    tab.reload()
    for _ in range(2):
        tab.wait_for_selector("#rows-notice:has-text('not the file that this site was built from')")
        assert not tab.is_visible("#rows-form")
        tab.get_by_role("button", name="Try again").click()
    assert settled(tab).startswith("426 rows")


def test_from_disk_it_asks_for_the_file(site, open_tab):
    tab = open_tab()
    tab.goto((site / "goals" / "index.html").as_uri())
    tab.click("[data-figure='/goals/shaky/passed'] a")
    with tab.expect_file_chooser() as chooser:
        tab.get_by_role("button", name="Choose the raw file").click()
    chooser.value.set_files(site / "data" / "ledger.jsonl")
    assert listed_lines(tab) == [5, 7, 9]


def test_without_javascript_it_says_where_the_raw_file_is(site, open_tab):
    tab = open_tab(java_script_enabled=False)
    tab.goto((site / "rows" / "index.html").as_uri())
    assert tab.get_by_role("link", name="data/ledger.jsonl").is_visible()
    assert tab.locator("#explorer :is(input, button, select):visible").count() == 0


def test_a_large_file_is_fetched_only_when_asked_for(site, host, open_tab):
    page = re.sub(r'data-bytes="\d+"', 'data-bytes="20000001"', (site / "rows/index.html").read_text("utf-8"))
    tab, requests = open_tab(), []
    tab.route("**/rows/index.html", lambda route: route.fulfill(body=page, content_type="text/html"))
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(f"{host(site)}rows/index.html")
    assert "your browser must download it all" in tab.inner_text("#rows-gate")
    assert [url for url in requests if "ledger.jsonl" in url or "row-index" in url] == []
    tab.get_by_role("button", name="Download and explore").click()
    assert settled(tab).startswith("426 rows")
    tab.reload()
    assert settled(tab).startswith("426 rows")


def test_an_empty_ledger(tmp_path, host, open_tab):
    tab = open_tab()
    tab.goto(f"{host(site_of(tmp_path, []))}rows/index.html")
    assert settled(tab) == "No row matches."
