"""Measures Ledgerpress beside its peers, and prints a Markdown table. Run it on an idle machine."""

import argparse
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import inputs
from inputs import BENCHMARKS, REPO, WORK
from processes import LEDGERPRESS, Work, medians, megabytes_in


class Result(NamedTuple):
    work: str
    ours: float
    unit: str
    limit: float | None
    """On the ratio to `theirs`, or on `ours` where there is no peer."""
    theirs: float | None = None

    def row(self) -> str:
        measured = self.ours / self.theirs if self.theirs else self.ours
        peer, ratio = (f"{self.theirs:,.2f} {self.unit}", f"{measured:.2f}") if self.theirs else ("", "")
        if self.limit is None:
            return f"| {self.work} | {self.ours:,.2f} {self.unit} | {peer} | {ratio} | | |"
        target = f"{self.limit:,.4g}" + ("" if self.theirs else f" {self.unit}")
        met = "yes" if measured <= self.limit else "**no**"
        return f"| {self.work} | {self.ours:,.2f} {self.unit} | {peer} | {ratio} | {target} | {met} |"


def _build(*ledger: Path, folder: Path = WORK) -> Work:
    return Work([*LEDGERPRESS, "build", *ledger], folder, partial(shutil.rmtree, folder / "site", True))


def _overview_kilobytes(site: Path) -> float:
    page = (site / "index.html").read_text("utf-8")
    loaded = re.findall(
        r'<(?:script|img)[^>]* src="([^"]+)"|<link rel="(?:stylesheet|icon)" href="([^"]+)"', page
    )
    files = [site / "index.html", site / "search" / "search_index.json"]
    # The search worker, and what it and tables.js load in their turn.
    later = ("search-worker", "text-match", "row-address", "row-links", "find-more", "skip-links")
    files += [site / "assets" / f"{name}.js" for name in later]
    return sum(path.stat().st_size for path in [*files, *(site / "".join(n) for n in loaded)]) / 1e3


def against_allure(repeats: int) -> Iterator[Result]:
    cases = [
        ("the example", REPO / "content" / "ledger.jsonl", 1.4, 1),
        ("18,520 rows", inputs.ledger(18_520, 223, 8_330), 0.5, 0.333),
    ]
    for name, ledger, time_limit, size_limit in cases:
        report = WORK / "allure-report"
        generate = [inputs.allure(), "generate", inputs.allure_results(ledger), "--output", report]
        ours, theirs = medians(
            [_build(ledger), Work(generate, WORK, partial(shutil.rmtree, report, True))], repeats
        )
        yield Result(f"`build`, {name}, against Allure", ours.seconds, "s", time_limit, theirs.seconds)
        yield Result("Its size", megabytes_in(WORK / "site"), "MB", size_limit, megabytes_in(report))


def _report(ledger: Path) -> Work:
    return Work([*LEDGERPRESS, "report", "--json", ledger], WORK)


def _beside_the_plain_script(ledger: Path, name: str, repeats: int) -> Iterator[Result]:
    plain = Work([sys.executable, BENCHMARKS / "plain_count.py", ledger], WORK)
    # With --exact, it fails unless the site that was just built is reproduced.
    verify = Work([*LEDGERPRESS, "verify", "--exact", "site"], WORK)
    theirs, reported, built, verified = medians([plain, _report(ledger), _build(ledger), verify], repeats)
    against = f"{name}, against the plain script"
    yield Result(f"`report --json`, {against}", reported.seconds, "s", 1.2, theirs.seconds)
    yield Result("Its largest process", reported.megabytes, "MB", 400)
    yield Result(f"`build`, {against}", built.seconds, "s", 3, theirs.seconds)
    yield Result("Its overview, with all that it loads", _overview_kilobytes(WORK / "site"), "kB", 600)
    yield Result(f"`verify`, {against}", verified.seconds, "s", 6, theirs.seconds)


def against_the_plain_script(repeats: int) -> Iterator[Result]:
    return _beside_the_plain_script(inputs.ledger(1_000_000, 5_000, 400_000), "1M rows", repeats)


def nightly(repeats: int) -> Iterator[Result]:
    return _beside_the_plain_script(inputs.nightly(100, 20, 500), "a nightly eval of 1M rows", repeats)


def _tenfold(
    base: Path, larger: dict[str, Path], repeats: int, memory_limit: float | None
) -> Iterator[Result]:
    for command, work in (("report --json", _report), ("build", _build)):
        small, *large = medians(list(map(work, [base, *larger.values()])), repeats)
        for name, measure in zip(larger, large, strict=True):
            yield Result(f"`{command}`, {name}", measure.seconds, "s", 11, small.seconds)
            yield Result("Its largest process", measure.megabytes, "MB", memory_limit, small.megabytes)


def growth(repeats: int) -> Iterator[Result]:
    few, many = (inputs.ledger(rows, 5_000, 40_000) for rows in (100_000, 1_000_000))
    yield from _tenfold(few, {"1M rows, against 100,000": many}, repeats, 1.3)
    larger = {
        "300 runs, against 30": inputs.nightly(300, 10, 100),
        "100 agents, against 10": inputs.nightly(30, 100, 100),
    }
    yield from _tenfold(inputs.nightly(30, 10, 100), larger, repeats, None)


def extremes(repeats: int) -> Iterator[Result]:
    """Once each, as these are about memory. A process that passes the cap fails the run."""
    for kind in ("goal", "message"):
        work = _build(inputs.extreme(kind))
        capped = ["sh", "-c", 'ulimit -v 976562; exec "$@"', "sh", *work.command]
        [built] = medians([work._replace(command=capped)], 1)
        yield Result(f"`build`, 1M rows, each with its own {kind}", built.seconds, "s", None)
        yield Result("Its largest process", built.megabytes, "MB", 1000)


def history(repeats: int) -> Iterator[Result]:
    ledger = inputs.ledger(100_000, 5_000, 40_000)
    one, many = medians([_build(folder=inputs.repository(ledger, commits)) for commits in (1, 500)], repeats)
    yield Result("`build`, 100,000 rows, 500 commits against one", many.seconds, "s", 3, one.seconds)


def start_up(repeats: int) -> Iterator[Result]:
    ledger = shutil.copy(inputs.ledger(1_000_000, 5_000, 400_000), WORK / "appended.jsonl")
    true = shutil.which("true") or sys.exit("This needs the program 'true' on PATH.")
    record = [*LEDGERPRESS, "record", "--goal", "g", "--task", "t", "--ledger", ledger, "--", true]
    commands = [[sys.executable, "-c", "pass"], record, [*LEDGERPRESS, "--help"]]
    bare, *ours = medians([Work(command, WORK) for command in commands], 7 * repeats)
    for name, measure in zip(("`record -- true`, 1M rows", "`--help`"), ours, strict=True):
        yield Result(name, 1000 * measure.seconds, "ms", max(150, 5000 * bare.seconds))


GROUPS: dict[str, Callable[[int], Iterator[Result]]] = {
    "allure": against_allure,
    "plain": against_the_plain_script,
    "growth": growth,
    "nightly": nightly,
    "history": history,
    "start": start_up,
    "extremes": extremes,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=GROUPS, help="run just this group")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    print("| Work | Ledgerpress | Peer | Ratio | Target, at most | Met |\n|---|--:|--:|--:|--:|---|")
    for name in options.only or GROUPS:
        for result in GROUPS[name](options.repeats):
            print(result.row(), flush=True)


if __name__ == "__main__":
    main()
