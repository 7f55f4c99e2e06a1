"""What a reader would stumble on: covered labels, idle legends, broken names and a plural for one thing."""

import re
from itertools import pairwise

import pytest

from support import read_page, read_site, row, run, site_of, write_ledger

# A chart's texts that cover another or a mark. Glyphs do not fill their boxes, so boxes may touch.
COLLISIONS = """() => [...document.querySelectorAll('.lp-chart svg')].flatMap((chart) => {
  const boxes = (selector) => [...chart.querySelectorAll(selector)]
    .map((node) => [node.textContent, node.getBoundingClientRect()]).filter(([, box]) => box.width > 3);
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
  const texts = boxes('text'), marks = boxes('use');
  return texts.flatMap(([text, box], place) => [...texts.slice(0, place), ...marks]
    .filter(([, other]) => meet(box, other)).map(([name]) => `${text} | ${name || 'a mark'}`));
})"""
# The lines on which the browser sets an element's text.
LINES = """(node) => {
  const lines = new Map(), range = new Range();
  const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
  for (let text; (text = walker.nextNode()); ) [...text.data].forEach((character, at) => {
    range.setStart(text, at); range.setEnd(text, at + 1);
    const top = [...range.getClientRects()].pop().top;
    lines.set(top, (lines.get(top) ?? '') + character);
  });
  return [...lines.values()];
}"""
LONG_GOAL = "tests/integration/checkout.test_refunds::PartialRefundsAfterShipping"


@pytest.fixture(scope="module")
def crowded_site(tmp_path_factory):
    """Flagged goals stand on one spot, among many dots, and one failure is the environment's."""
    rows = [row(goal=f"{LONG_GOAL}{name}") for name in "ABC" for _ in range(30)]
    rows += [row(False, f"never-works-{name}", why="Connection refused") for name in "abc" for _ in range(30)]
    rows += [row(n < passes, f"g{passes}", why="assert 1") for passes in range(1, 28, 2) for n in range(28)]
    return site_of(tmp_path_factory.mktemp("crowded"), rows)


@pytest.mark.parametrize("width", [1280, 375])
def test_no_label_covers_another_or_a_mark(crowded_site, ailang_site, example_site, open_tab, width):
    tab = open_tab(width)
    pages = [crowded_site / "goals", example_site / "goals", example_site / "snapshots"]
    for folder in pages + [ailang_site / name for name in ("", "goals", "runs", "slices")]:
        tab.goto((folder / "index.html").as_uri())
        assert tab.locator(".lp-chart svg:visible text").count() > 5
        assert tab.evaluate(COLLISIONS) == [], folder
    tab.goto((crowded_site / "goals" / "index.html").as_uri())
    labels = tab.locator(".lp-chart svg:visible text").all_text_contents()
    assert [label.partition(": ")[2] for label in labels if " of " in label] == ["30 of 30"] * 3 + [
        "0 of 30"
    ] * 3


def test_a_phone_shows_the_blame_and_wraps_a_name_between_its_parts(crowded_site, open_tab):
    tab = open_tab(375)
    for page in ("index.html", "failures/index.html", "goals/never-works-a/index.html"):
        tab.goto((crowded_site / page).as_uri())
        edges = [
            box["x"] + box["width"]
            for one in tab.locator(".lp-table .lp-blame").all()
            if (box := one.bounding_box())
        ]
        assert 0 < max(edges) < 375 - 16, page
    tab.goto((crowded_site / "goals" / "index.html").as_uri())
    lines = tab.locator(".lp-table a", has_text=f"{LONG_GOAL}A").evaluate(LINES)
    assert "".join(lines) == f"{LONG_GOAL}A"
    assert len(lines) > 2
    assert [b for a, b in pairwise(lines) if a[-1].isalpha() and b[0].islower()] == []


def test_a_legend_explains_only_what_is_drawn(tmp_path, ailang_site):
    rows = [
        row(goal=goal, run=f"r{run}", task=str(n)) for run in range(3) for goal in "ab" for n in range(10)
    ]
    site = site_of(tmp_path, rows)

    def legends(page):
        return " ".join(
            re.findall(r'(?s)<figcaption class="lp-legend">(.*?)</figcaption>', page.read_text("utf-8"))
        )

    green = " ".join(legends(site / name / "index.html") for name in ("", "goals", "runs"))
    ailang = " ".join(legends(ailang_site / name / "index.html") for name in ("", "goals", "runs"))
    for meaning in (
        ">failed<",
        "without the goals",
        "lasting fall",
        "where several coincide",
        "never passes",
        "common cell",
    ):
        assert meaning in ailang
        assert meaning not in green
    assert ">passed<" in green
    assert "never fails" in green


def test_a_phone_shows_each_goals_rate_although_some_rows_are_untested(tmp_path, open_tab):
    verdicts = (True, True, False, None)
    rows = [row(one, goal, f"t{n}") for goal in ("cart", "login") for n, one in enumerate(verdicts)]
    site, tab = site_of(tmp_path, rows), open_tab(375)
    for page in ("index.html", "goals/index.html"):
        tab.goto((site / page).as_uri())
        box = tab.locator('td[data-figure="/goals/cart/pass_rate_all"]', has_text="50.0%").bounding_box()
        assert box["x"] + box["width"] < 375 - 16, page


def test_report_names_the_tests_that_failed_only_if_it_can_name_all(tmp_path):
    def listed(failures):
        rows = [row(n not in failures, "cart", f"test_{n}", None, why=failures.get(n, "")) for n in range(80)]
        write_ledger(tmp_path / "results.jsonl", rows)
        printed = run("report", "results.jsonl", cwd=tmp_path).out
        return printed.partition("Each task that failed\n")[2].partition("\n\n")[0].splitlines()

    assert listed({7: "Timeout \x07exceeded", 70: ""}) == [
        "  - cart / test_7",
        "      Timeout exceeded",
        "  - cart / test_70",
    ]
    assert listed(dict.fromkeys(range(40), "Timeout exceeded")) == []


def test_report_names_a_failing_test_once_and_tells_it_from_its_namesake(tmp_path):
    failures = [
        ("t", "test_a", "Boom"),
        ("t", "test_a", "Crash"),
        ("test", "test_a", "Boom"),
        ("t", "t::b", "Boom"),
    ]
    write_ledger(
        tmp_path / "results.jsonl", [row(False, goal, task, why=why) for goal, task, why in failures]
    )
    printed = run("report", "results.jsonl", cwd=tmp_path).out.partition("Each task that failed\n")[2]
    assert " ".join(printed.partition("\n\n")[0].split()) == (
        "- t::b Boom - t / test_a Boom Crash - test / test_a Boom"
    )


def test_a_test_suites_overview_names_the_tests_that_failed_and_has_no_agents_tab(tmp_path):
    rows = [row(n not in (7, 70), "cart", f"test_{n}", None, why=f"KeyError: 'k{n}'") for n in range(80)]
    for goal, size in (("login", 20), ("search", 25), ("tiny", 19)):
        rows += [row(True, goal, f"check_{n}", None, duration=1) for n in range(size)]
    site = site_of(tmp_path, rows)
    overview = read_page(site)
    assert re.findall(r"test_\d+", overview.text.partition("Each task that failed")[2]) == [
        "test_7",
        "test_70",
    ]
    # Three goals have never failed.
    assert "2 goals with 20 or more tested rows have never failed" in overview.text
    assert "OverviewGoalsFailuresHistoryAudit" in overview.text.replace(" ", "")
    assert "../measures/index.html" in read_page(site / "goals").links
    assert "name no agent" in read_page(site / "agents").text


def test_the_widest_table_of_goals_fits_a_laptops_screen(ailang_site, open_tab):
    tab = open_tab(1280)
    tab.goto((ailang_site / "goals" / "index.html").as_uri())
    box = tab.get_by_role("region", name="Goals", exact=True)
    assert "unexplained-failures" in box.inner_text()
    assert box.evaluate("(box) => box.scrollWidth - box.clientWidth") == 0


def test_one_row_is_spoken_of_in_the_singular(tmp_path):
    site = site_of(
        tmp_path, [row(False, why="assert 1", run="r", ts="2026-01-01", duration=2, claimed=False)]
    )
    nouns = "rows|tasks|goals|agents|runs|failures|lines|cells|signatures|ways|passes"
    slip = re.compile(rf"\b([Aa]ll|of the) 1\b[^,.%]|(?<![\d,.-])\b1 (tested |shared |current )?({nouns})\b")
    assert {
        path: found[0] for path, page in read_site(site).items() if (found := slip.search(page.text))
    } == {}
    assert "A row is one attempt at a task, by a." in read_page(site).text
