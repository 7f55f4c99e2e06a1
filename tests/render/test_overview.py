"""The overview, `report` and the files for programs lead with what is true now, and tell one story."""

import json
import re

import pytest

from support import read_page, row, run, write_ledger


def words(text):
    return " ".join(text.split())


def report(folder, *source):
    return words(run("report", *source, cwd=folder).out)


def test_gptme_leads_with_last_night_and_the_five_dead_agents(tmp_path, real):
    said = report(tmp_path, real / "gptme-history" / "ledger.jsonl")
    first = said[: said.index("“Now” covers")]
    assert "Now: In the latest run, 16 of 50 rows passed (32.0%). All time: 9,960 of 19,944" in first
    assert "know - 5 of the 10 agents still tested last passed on 2026-04-13" in first
    assert first.count(" - ") <= 3
    assert "leaves out 73 agents" in said
    # The mean over tasks that were tried on one day.
    assert "90.9%" not in said


def test_k8s_leads_with_the_verifier_that_does_not_exist(tmp_path, real):
    said = report(tmp_path, real / "k8s-ai-bench")
    assert "Now:" not in said
    assert re.search(r"What you should know - [^.]*39", said)
    assert "passed-with-error" not in said[: said.index("Goals")]


def test_tau_bench_says_how_far_a_pass_can_be_relied_on(tmp_path, real):
    # Its authors publish a pass^4 of 0.200.
    said = report(tmp_path, real / "tau-bench")
    assert (
        "(42.0%). Each task was tried at least 4 times. In 4 tries, 20.0% of the tasks pass every time"
        in said
    )


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([row()], "1 of 1 row passed (100.0%)."),
        ([row(run="a"), row(None, run="b")], "In the latest run, no row was tested, so there is no data."),
        ([row(ts="2026-01-01"), row(False, ts="2026-02-01")], "In the latest 7 days, 0 of 1 row passed"),
        ([row(run="a"), row(run="b"), row(False, agent="z", run="c")], "In each agent's latest run, 1 of 2"),
    ],
)
def test_the_words_for_now_fit_the_ledger(tmp_path, rows, said):
    write_ledger(tmp_path / "ledger.jsonl", rows)
    assert said in report(tmp_path, "ledger.jsonl")


def nights():
    """Twenty nights of ten tasks. `dead` fails from the 13th, `gone` is stale, and `ok` drops a task."""
    for night in range(1, 21):
        when = {"run": f"n{night}", "ts": f"2026-03-{night:02}"}
        for task in range(10):
            names = {"goal": f"g{task % 2}", "task": f"t{task}"}
            yield row(night < 13, agent="dead", **names, **when)
            if task < 9 or night < 20:
                yield row(task < 8, agent="ok", **names, **when)
    yield from (
        row(n < 2, goal="old", task=f"t{n}", agent="gone", run="n0", ts="2026-01-01") for n in range(3)
    )


@pytest.fixture(scope="module")
def site(built_once):
    def build(folder):
        write_ledger(folder / "ledger.jsonl", nights())
        run("build", "ledger.jsonl", "--out", "site", cwd=folder)

    return built_once("nights", build)


def test_every_file_tells_the_same_story(site):
    page = words(read_page(site).text)
    assert "In the latest run, 8 of 19 rows passed (42.1%)." in page
    assert "dead last passed" in page
    assert "leave out 1 task that it had just before. There, 0 of 1 row had passed" in page
    door = json.loads((site / "evidence.json").read_bytes())
    assert (door["current"]["passed"], door["current"]["rows"], door["totals"]["passed"]) == (8, 19, 282)
    assert door["must_know"][0]["figure"] == "/findings/stopped-passing"
    for name in ("llms.txt", "feed.xml"):
        text = (site / name).read_text("utf-8")
        assert "now: 8 of 19 (42.1%)" in text
        assert "1 agent used to pass, and from 2026-03-13 every check has failed." in text
    badges = [json.loads((site / name).read_bytes()) for name in ("badge.json", "badge-current.json")]
    assert [badge["message"] for badge in badges] == ["282 of 402 (70.1%)", "8 of 19 (42.1%)"]
    run("verify", "--strict", site, cwd=site.parent)


def test_tables_set_now_beside_all_time_and_counts_lead_to_their_rows(site, host, open_tab):
    tab, url = open_tab(), host(site)
    for page, pointer, status in (
        ("index.html", "/current/passed", "8 rows: 8 passed."),
        ("index.html", "/left_out/tested", "1 row: 1 failed."),
        ("goals/index.html", "/current/goals/g1/tested", "9 rows: 4 passed, 5 failed."),
        ("agents/index.html", "/stale/agents/gone/passed", "2 rows: 2 passed."),
    ):
        tab.goto(url + page)
        tab.locator(f'[data-figure="{pointer}"] a').first.click()
        tab.get_by_text(status).wait_for()
    tab.goto(url + "agents/index.html")
    line = tab.get_by_role("region", name="Agents", exact=True).locator("tr", has_text="dead")
    assert words(line.inner_text()).startswith("dead 0 of 10 0.0% 200 120 60.0%")
    # Of the last 16 nights, it passed on 8.
    assert [path.get_attribute("d").count("M") for path in line.locator(".lp-strip path").all()] == [16, 8]


def test_a_phones_first_screen_has_the_tabs_and_both_rates(example_site, open_tab):
    tab = open_tab(375)
    tab.goto((example_site / "index.html").as_uri())
    tabs = tab.locator(".lp-sections a")
    assert tabs.all_inner_texts() == ["Overview", "Agents", "Goals", "Failures", "History", "Audit"]
    assert len({one.bounding_box()["y"] for one in tabs.all()}) == 1
    for text in ("31.3%", "23.5%", "What you should know"):
        box = tab.get_by_text(text).first.bounding_box()
        assert box["y"] + box["height"] < 667
