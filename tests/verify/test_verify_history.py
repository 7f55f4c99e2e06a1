"""`verify --since`, amendments, and sites that another version built."""

import hashlib
import json
import shutil
import subprocess
import zipfile

import pytest

from audit_support import (
    FIGURES_VERIFIED,
    FIRST,
    LATEST,
    copy_of,
    edit_json,
    publish,
    replace_in,
    small_ledger,
    verify,
)
from ledgerpress.failures import Classifier
from ledgerpress.failures.causes import NO_OUTPUT
from ledgerpress.model.verdicts import BUILT_IN_WORDS
from ledgerpress.verify.releases import Release
from support import REPO, row, run, write_ledger

FORMAT_1 = REPO / "tests" / "fixtures" / "format-1"


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    return publish(tmp_path_factory.mktemp("earlier"), small_ledger(), freeze=[20, 26])


def saved(site, name):
    return site / "snapshots" / name / "snapshot.json"


def without_first_failure():
    return small_ledger()[:20] + small_ledger()[21:]


@pytest.fixture(scope="module")
def amended(earlier, tmp_path_factory):
    """Line 21 was removed, and then line 22, each under an amendment."""
    folder = tmp_path_factory.mktemp("amended")
    shutil.copytree(earlier.parent / "content", folder / "content")
    lines = without_first_failure()
    for reason, now in (("A row was logged twice.", lines), ("And another.", lines[:21] + lines[22:])):
        write_ledger(folder / "content" / "ledger.jsonl", now)
        run("snapshot", "--amend", reason, cwd=folder)
    return publish(folder, now)


def saved_from(folder, lines):
    """The record that an auditor would have kept from a site of these lines."""
    write_ledger(folder / "content" / "ledger.jsonl", lines)
    run("snapshot", cwd=folder)
    return next((folder / "content" / "snapshots").glob(f"*-{len(lines)}.json"))


def test_a_longer_ledger_extends_a_saved_snapshot(earlier, tmp_path):
    record = saved_from(tmp_path, small_ledger()[:32])
    assert "has since been withdrawn" in verify(earlier, "--since", record, expect=1)
    edit_json(record, lambda never_frozen: never_frozen.update(figures_sha256=None))
    assert "extends your snapshot 2026-09-22-32 by 2 lines" in verify(earlier, "--since", record)


def test_only_since_catches_a_wholly_rebuilt_history(earlier, tmp_path):
    record = saved_from(tmp_path, [row(False), *small_ledger()[:25]])
    assert verify(earlier).endswith(FIGURES_VERIFIED)
    for options in ((), ("--accept-amendments",)):
        out = verify(earlier, "--since", record, *options, expect=1)
        assert "first 26 lines are no longer the same" in out
        assert "no amendment lists this snapshot" in out


def test_since_catches_the_same_lines_under_a_flattering_mapping(earlier, tmp_path):
    (tmp_path / "ledgerpress.toml").write_text('[verdicts]\ntrue = "fail"\n')
    assert "failed 33 is now 7" in verify(earlier, "--since", saved_from(tmp_path, small_ledger()), expect=1)


def test_an_amended_site_verifies_and_says_what_is_no_longer_recomputable(amended):
    out = verify(amended)
    assert "2 superseded snapshots: no longer recomputable" in out
    assert "A row was logged twice." in out


def test_an_amendment_must_be_accepted_and_must_list_the_snapshot(earlier, amended):
    out = verify(amended, "--since", saved(earlier, FIRST), expect=1)
    assert all(text in out for text in ("add --accept-amendments", "A row was logged twice.", "And another."))
    assert "And another." in verify(amended, "--since", saved(earlier, FIRST), "--accept-amendments")
    never_frozen = saved(earlier, LATEST)
    assert "no amendment lists" in verify(amended, "--since", never_frozen, "--accept-amendments", expect=1)


def test_an_amendment_that_spares_the_snapshot_is_still_reported(earlier, amended):
    spared = saved(earlier, "2026-09-21-20")
    assert "A row was logged twice." in verify(amended, "--since", spared, expect=1)
    assert "extends your snapshot" in verify(amended, "--since", spared, "--accept-amendments")


def test_amendments_from_before_the_snapshot_need_no_accepting_and_may_not_vanish(earlier, amended):
    newest = saved(amended, "2026-09-22-32-e3")
    verify(amended, "--since", newest)
    assert "amendments/2.json: was published" in verify(earlier, "--since", newest, expect=1)


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("amendments/1.json", "logged twice", "a mere test", "does not follow from the amendment before it"),
        (f"snapshots/{FIRST}/figures.json", "ledgerpress", "another", "not the file that was frozen"),
        (
            "corrections/index.html",
            'data-figure="/change/',
            'data-x="',
            "does not show amendments/1.json",
        ),
        (f"snapshots/{FIRST}/snapshot.json", '"blank": 0', '"blank": 1', "not as amendment 1 recorded it"),
        (
            "snapshots/index.json",
            '"superseded_by": null',
            '"superseded_by": 1',
            "not as amendment 1 recorded",
        ),
    ],
)
def test_superseded_history_cannot_be_edited(amended, tmp_path, path, old, new, message):
    site = copy_of(amended, tmp_path)
    replace_in(site / path, old, new, -1 if path.endswith(".html") else 1)
    assert message in verify(site, expect=1)


def test_superseded_figures_must_agree_with_their_record_and_corrections_stay_up(amended, tmp_path):
    site = copy_of(amended, tmp_path)
    edit_json(site / "snapshots" / FIRST / "figures.json", lambda f: f["totals"].update(failed=0))
    shutil.rmtree(site / "corrections")
    out = verify(site, expect=1)
    assert "/totals is not as the snapshot's record has it" in out
    assert "corrections/index.html: missing" in out


def test_the_newest_amendment_is_bound_into_its_epochs_records(amended, tmp_path):
    newest = saved(amended, "2026-09-22-32-e3")
    digest = hashlib.sha256((amended / "amendments" / "2.json").read_bytes()).hexdigest()
    assert json.loads(newest.read_bytes())["amendment_sha256"] == digest
    site, content = (
        copy_of(amended, tmp_path),
        shutil.copytree(amended.parent / "content", tmp_path / "content"),
    )
    for folder in (site, content):
        replace_in(folder / "amendments" / "2.json", "And another.", "A mere typo.")
    out = verify(site, "--since", newest, expect=1)
    assert "amendments/2.json: was edited after snapshot" in out
    assert "has been edited since you saved your snapshot" in out
    assert "2.json was edited after snapshot" in run("check", cwd=tmp_path, expect=1).err


def test_since_explains_a_wrong_file(earlier):
    assert "snapshots/ID/snapshot.json" in verify(earlier, "--since", earlier / "figures.json", expect=2)
    assert "Cannot read" in verify(earlier, "--since", earlier / "nothing.json", expect=2)
    assert "needs --since" in verify(earlier, "--accept-amendments", expect=2)


def test_git_snapshots_verify_in_full_and_in_brief(tmp_path, program):
    def git(*args):
        identity = ("-c", "user.name=t", "-c", "user.email=t@example.org")
        subprocess.run([program("git"), *identity, *args], cwd=tmp_path, check=True, capture_output=True)

    git("init")
    for size in range(22, 35):
        # The earlier commits read no time, so their ids differ from what today's mapping would give.
        mapping = '[fields]\nts = "when"\n' if size < 25 else ""
        (tmp_path / "ledgerpress.toml").write_text(f'history = "git"\n{mapping}')
        write_ledger(tmp_path / "content" / "ledger.jsonl", small_ledger()[:size])
        git("add", ".")
        git("commit", "-m", "More rows")
    site = publish(tmp_path, small_ledger())
    assert "13 snapshots" in verify(site, "--strict")
    edit_json(site / "snapshots" / "undated-22" / "figures.json", lambda f: f["totals"].update(failed=0))
    assert "/totals/failed is 0, and recomputes as 1" in verify(site, expect=1)


@pytest.fixture
def old_site(tmp_path):
    with zipfile.ZipFile(FORMAT_1 / "site.zip") as archive:
        archive.extractall(tmp_path / "site")
    return tmp_path / "site"


def test_a_site_of_format_1_still_verifies(old_site):
    """If this fails, the change breaks published sites. Never rebuild the fixture: see its README."""
    key = (FORMAT_1 / "verifier-key.txt").read_text()
    out = verify(old_site, "--key", key, "--since", FORMAT_1 / "saved-snapshot.json", "--accept-amendments")
    assert "26 of 33 tested rows passed (78.8%)" in out
    assert "DIFFERS" not in out


def test_an_edited_claim_in_a_note_is_caught_by_following_links(old_site, host):
    [note] = [path for path in (old_site / "notes").rglob("*.html") if b"data-claim" in path.read_bytes()]
    replace_in(note, ">20 of 20</a>", ">20 of 21</a>")
    assert "a claim that does not hold" in verify(host(old_site), expect=1)


def test_snapshots_of_format_1_still_build_and_verify(tmp_path):
    project = shutil.copytree(FORMAT_1 / "project", tmp_path / "project")
    lines = (project / "content" / "ledger.jsonl").read_bytes().splitlines()
    site = publish(project, [*lines, row(False)])
    out = verify(site, "--since", FORMAT_1 / "saved-snapshot.json", "--accept-amendments")
    assert "26 of 34 tested rows passed" in out
    index = json.loads((site / "snapshots" / "index.json").read_bytes())
    assert "amendment_sha256" in index["snapshots"][index["latest"]]


def as_another_version(change):
    def apply(figures):
        figures["generator"]["version"] = "0.0.1"
        # Only the releases that put runs in order of time say how they order them.
        figures["study"].pop("ordered_by", None)
        change(figures)

    return apply


def reword_a_signature(figures):
    next(iter(figures["failures"]["signatures"].values())).update(rule="a-retired-rule")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (reword_a_signature, "the classification of failures"),
        (lambda f: f["totals"].update(pass_rate_by_moon=0.5), "/totals/pass_rate_by_moon"),
        (lambda f: f["rules"]["built_in_verdicts"]["pass"].append("aye"), "aye=pass"),
    ],
)
def test_what_another_version_did_differently_is_named_and_never_called_verified(
    earlier, tmp_path, change, named
):
    site = copy_of(earlier, tmp_path)
    edit_json(site / "figures.json", change)
    verify(site, expect=1)
    edit_json(site / "figures.json", as_another_version(lambda figures: None))
    shutil.copyfile(site / "figures.json", site / "snapshots" / LATEST / "figures.json")
    out = verify(site)
    assert named in out.partition("Could not be recomputed:")[2]
    assert "Partly checked" in out
    assert FIGURES_VERIFIED not in out
    verify(site, "--strict", expect=2)


def test_an_older_version_may_lack_keys_and_columns(earlier, tmp_path):
    site = copy_of(earlier, tmp_path)
    edit_json(site / "figures.json", as_another_version(lambda figures: figures["ledger"].pop("intents")))
    shutil.copyfile(site / "figures.json", site / "snapshots" / LATEST / "figures.json")
    table = site / "data" / "goals.csv"
    table.write_text("".join(line.rpartition(",")[0] + "\n" for line in table.read_text().splitlines()))
    edit_json(site / "datapackage.json", lambda package: package["resources"].clear())
    verify(site, "--strict")
    replace_in(table, '"cart",14,6', '"cart",14,9')
    assert "line 3 (cart), passed" in verify(site, expect=1)


def test_a_release_excuses_what_it_lists_on_earlier_sites_and_never_a_count(earlier, tmp_path, monkeypatch):
    site = copy_of(earlier, tmp_path)
    edit_json(site / "figures.json", as_another_version(lambda f: f["goals"]["smoke"].update(flags=[])))
    edit_json(site / "snapshots" / LATEST / "figures.json", as_another_version(lambda figures: None))
    edit_json(site / "datapackage.json", lambda package: package["resources"].clear())
    replace_in(site / "data" / "goals.csv", '"never-fails', '"once-flagged')
    shutil.rmtree(site / "method")

    def declare(version):
        release = Release(version, ("method/index.html",), ("/goals", "data/goals.csv#*"))
        monkeypatch.setattr("ledgerpress.verify.trust.RELEASES", [release])

    declare((0, 0, 1))
    out = verify(site, expect=1)
    assert all(
        text in out
        for text in ("/goals/smoke/flags is a group", "once-flagged", "method/index.html: missing")
    )
    declare((0, 0, 2))
    gaps = verify(site).partition("Could not be recomputed:")[2]
    assert "since been corrected (1 place, such as /goals/smoke/flags)" in gaps
    assert "flags in data/goals.csv" in gaps
    edit_json(site / "figures.json", lambda f: (f["goals"]["cart"].update(failed=0), f["goals"].pop("smoke")))
    replace_in(site / "data" / "goals.csv", '"cart",14,6', '"cart",14,9')
    out = verify(site, expect=1)
    assert all(
        text in out for text in ("/goals/cart/failed is 0", "/goals/smoke is nothing", "(cart), passed")
    )


def move_false_to_pass(figures):
    words = figures["rules"]["built_in_verdicts"]
    words["pass"].append(words["fail"].pop(0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f["totals"].update(passed=33), "/totals/passed is 33"),
        (lambda f: f["goals"].pop("cart"), "/goals/cart is nothing"),
        (lambda f: f["goals"].update(extra=f["goals"]["smoke"]), "/goals/extra is a group"),
        (lambda f: f["goals"]["cart"].pop("failed"), "/goals/cart/failed is nothing"),
        (lambda f: f["findings"].pop("never-fails"), "/findings/never-fails is nothing"),
        (lambda f: f.pop("finding_kinds"), "/finding_kinds is nothing"),
        (lambda f: f.pop("without_suspects"), "/without_suspects is nothing"),
        (lambda f: f["failures"]["signatures"].popitem(), "does not add up to the 7 failures"),
        (lambda f: f["rules"]["built_in_verdicts"]["fail"].remove("false"), "/rules/built_in_verdicts/fail"),
        (move_false_to_pass, "/rules/built_in_verdicts/pass"),
    ],
)
def test_a_forged_version_excuses_no_count(earlier, tmp_path, change, message):
    site = copy_of(earlier, tmp_path)
    edit_json(site / "figures.json", as_another_version(change))
    assert message in verify(site, expect=1)


def test_a_site_is_recomputed_under_the_words_that_it_published(tmp_path, monkeypatch):
    site = publish(tmp_path, [*small_ledger(), row("aye")])
    assert json.loads((site / "figures.json").read_bytes())["ledger"]["unreadable"] == 1
    # A later release, which knows one more word.
    monkeypatch.setitem(BUILT_IN_WORDS, "pass", (*BUILT_IN_WORDS["pass"], "aye"))
    monkeypatch.setattr("ledgerpress.verify.trust.__version__", "99.0")
    assert "1 unreadable line" in verify(site, "--strict")


def test_a_later_release_with_other_failure_rules_still_checks_every_count(
    ailang_site, old_site, monkeypatch
):
    diagnose = Classifier.diagnose

    def retuned(classifier, why):
        """Every explained failure is regrouped, renamed and blamed anew."""
        found, group = diagnose(classifier, why), f"abcdefabcde{len(why) % 3}"
        if found.signature == NO_OUTPUT:
            return found
        return found._replace(
            **dict.fromkeys(("first_line_id", "first_line", "signature_id", "signature", "cause"), group),
            blame="environment",
        )

    monkeypatch.setattr(Classifier, "diagnose", retuned)
    monkeypatch.setattr("ledgerpress.verify.trust.__version__", "99.0")
    for site in (ailang_site, old_site):
        out = verify(site)
        assert "figures.json: the classification of failures" in out
        assert FIGURES_VERIFIED not in out
