"""What 0.1.0 stored still opens and verifies, and what programs used of it is still there.

The files in fixtures/release-0.1.0 are that release's own output. If a test here fails, mend the change.
"""

import csv
import json
import re
import shutil
import tarfile

import pytest

import ledgerpress
from audit_support import KEY_VARIABLE
from public_interface import command_line, python_names
from support import NO_SITES, REPO, commit, git, read_page, row, run, site_figures, tree

RELEASE = REPO / "tests" / "fixtures" / "release-0.1.0"
KEY = (RELEASE / "verifier-key.txt").read_text()
SINCE = ["--since", RELEASE / "saved-snapshot.json", "--accept-amendments"]

# Addresses whose value may differ from 0.1.0's, each with its reason. The address itself must remain.
CORRECTED = {
    r"/failures/recent/.*|/progress/.*": "latest and recent go by time, not by line",
    r"/(goals|tasks)/(fixed|broken)/count|/signatures/gone/count": "these are judged for each cell",
    r"/headline": "evidence.json gives the current rate before the all-time one",
    r"/generator/version": "each release states its own",
    r"/findings/(misreported|unexplained-failures|verdict-[^/]+)/[^/]+/(points|pass_rate_otherwise)": (
        "an effect is that of the finding's own rows"
    ),
    r"/rules/causes/tool-call/blame": "a bad tool call is the model's fault",
}
# Addresses that may also be gone, since they exist only while a finding holds.
WITHDRAWN = {
    r"/((goals|tasks)/(fixed|broken)|signatures/gone)/listed/.*|/failures/fix_first/.*": (
        "these are lists, whose members and order now go by cell and by time"
    ),
    r"/finding(s|_kinds)/flaky(/.*)?|/goals/[^/]+/flags/.*|/findings/(opened|closed)/.*": (
        "`flaky` no longer covers a cell that changed long ago or in one step, and the gravest kind is first"
    ),
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(RELEASE / "output.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def interface(released):
    return json.loads((released / "interface.json").read_bytes())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The released project, built and signed by this version. Copy it to change it."""
    folder = tmp_path_factory.mktemp("project")
    git(folder, "clone", RELEASE / "project.bundle", ".")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(KEY_VARIABLE, run("keygen", cwd=folder).out.strip())
        patch.delenv(NO_SITES, raising=False)  # The fast tests build this one site.
        run("build", cwd=folder)
    return folder


def values_by_address(value, address=""):
    """Every address in a JSON document. An object or a list stands as its type."""
    if not isinstance(value, dict | list):
        return {address: value}
    found = {address: type(value)}
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        token = str(key).replace("~", "~0").replace("/", "~1")
        found |= values_by_address(member, f"{address}/{token}")
    return found


def broken_addresses(then, now):
    """A sentence for each address that is gone, or that holds another value and was not corrected."""
    now, broken = values_by_address(now), []
    for address, value in values_by_address(then).items():
        if any(re.fullmatch(pattern, address) for pattern in WITHDRAWN):
            continue
        if address not in now:
            broken.append(f"{address} is gone")
        elif now[address] != value and not any(re.fullmatch(pattern, address) for pattern in CORRECTED):
            broken.append(f"{address} was {value!r} and is {now[address]!r}")
    return broken


def test_the_fixture_exercises_the_findings(released):
    findings = site_figures(released / "site")["findings"]
    assert {"flaky", "dominates", "never-fails", "never-passes", "misreported"} <= set(findings)


def test_its_site_verifies(released):
    out = run("verify", "site", "--key", KEY, *SINCE, cwd=released).out
    assert "DIFFERS" not in out
    assert "The pages were not reproduced: Ledgerpress 0.1.0 built them" in out.splitlines()[-1]
    run("verify", "site", "--exact", cwd=released, expect=2)


def test_runs_out_of_order_and_a_new_flag_past_the_limit_on_pages_break_nothing(tmp_path):
    with tarfile.open(RELEASE / "newest-first.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert not (tmp_path / "site/goals/small").exists()
    assert "DIFFERS" not in run("verify", "site", cwd=tmp_path).out

    run("build", "--out", "rebuilt", cwd=tmp_path)
    assert (tmp_path / "rebuilt/goals/small").exists()
    assert set(tree(tmp_path / "site/runs")) <= set(tree(tmp_path / "rebuilt/runs"))
    then, now = (site_figures(tmp_path / name)["study"]["comparisons"] for name in ("site", "rebuilt"))
    assert broken_addresses(then, now) == []
    listed = read_page(tmp_path / "rebuilt/runs").text
    assert "In night-4, the latest of 4 runs" in listed
    assert "night-3 to night-4" in listed
    assert "night-4 to night-3" not in listed
    assert "In night-4, 5 of 11 rows passed" in read_page(tmp_path / "rebuilt/runs/night-4/to/night-3").text
    assert "DIFFERS" not in run("verify", "--no-rebuild", "rebuilt", cwd=tmp_path).out


def test_its_site_does_not_verify_with_a_false_count(released, tmp_path):
    site = shutil.copytree(released / "site", tmp_path / "site")
    figures = site_figures(site)
    figures["agents"]["cy"]["passed"] += 1
    (site / "figures.json").write_text(json.dumps(figures))
    assert "/agents/cy/passed" in run("verify", site, cwd=tmp_path, expect=1).out


def test_its_proof_verifies_and_is_made_again(released):
    proof = RELEASE / "line-42.tlog-proof"
    run("verify", proof, "--key", KEY, cwd=released)
    assert run("prove", 42, cwd=released).out == proof.read_text("utf-8")


def test_its_project_builds_verifies_and_is_left_as_it_was(project):
    out = run("verify", "site", *SINCE, cwd=project).out
    assert "DIFFERS" not in out
    assert "ok       Reproduction" in out
    run("check", "README.md", cwd=project)
    assert git(project, "status", "--porcelain") == ""


def test_its_project_can_go_on(project, tmp_path):
    folder = shutil.copytree(project, tmp_path / "project", ignore=shutil.ignore_patterns("site"))
    before = tree(folder / "content")
    run("import", "reports/junit.xml", "--agent", "linux", cwd=folder)
    run("import", "reports/results.csv", cwd=folder)
    run("snapshot", cwd=folder)
    assert tree(folder / "content") == before, "these rows were imported, and this snapshot frozen, before"

    with (folder / "content" / "ledger.jsonl").open("a") as ledger:
        print(json.dumps(row(False)), file=ledger)
    commit(folder)
    run("snapshot", cwd=folder)
    assert len(set(tree(folder / "content")) - set(before)) == 2


def test_every_url_remains(released, project):
    pages = {path for path in tree(released / "site") if not path.startswith("assets/")}
    assert sorted(pages - set(tree(project / "site"))) == []


def test_every_address_remains_with_its_value(released, project):
    site = released / "site"
    paths = [site / "figures.json", *site.glob("snapshots/**/*.json"), *site.glob("amendments/*.json")]
    broken = [
        f"{name}: {fault}"
        for name in (path.relative_to(site) for path in paths)
        for fault in broken_addresses(
            *(json.loads((s / name).read_bytes()) for s in (site, project / "site"))
        )
    ]
    assert not broken, "\n".join(broken)


def test_commands_print_the_same_addresses(interface, project):
    for command, then in interface["printed"].items():
        assert broken_addresses(then, json.loads(run(*command.split(), cwd=project).out)) == []


def test_every_csv_column_remains(released, project):
    def columns(site):
        return {
            (path.name, column)
            for path in site.glob("data/*.csv")
            for column in next(csv.reader(path.read_text("utf-8").splitlines()))
        }

    assert columns(released / "site") - columns(project / "site") == set()


def test_every_command_and_flag_remains(interface):
    now = command_line()
    for command, options in interface["command_line"].items():
        for flag, then in options.items():
            option = now[command][flag]
            assert option["takes_value"] == then["takes_value"], (command, flag)
            assert option["repeats"] >= then["repeats"], (command, flag)
            assert set(option["choices"]) >= set(then["choices"]), (command, flag)


def test_every_python_name_remains(interface):
    now = python_names()
    for name, then in interface["python"].items():
        for kind in ("attributes", "bases"):
            assert set(now[name].get(kind, ())) >= set(then.get(kind, ())), name
        parameters = now[name].get("parameters", {})
        assert parameters.items() >= then.get("parameters", {}).items(), name
        added = parameters.keys() - then.get("parameters", {}).keys()
        assert all(parameters[parameter]["default"] for parameter in added), f"{name} asks for more"


def test_a_program_written_for_it_still_runs(released, project):
    totals = site_figures(released / "site")["totals"]
    with pytest.warns(ledgerpress.LedgerWarning):
        figures = ledgerpress.read_figures(project=project)
    with pytest.warns(ledgerpress.LedgerWarning):
        rows = list(ledgerpress.read_rows(project=project))
    assert figures.totals == ledgerpress.Tally(totals["passed"], totals["failed"], totals["untested"])
    assert (figures.suspects, figures["/totals/rows"]) == (["smoke"], len(rows))
    assert [row.line for row in rows] == sorted(row.line for row in rows)
