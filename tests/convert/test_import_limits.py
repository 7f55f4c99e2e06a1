"""Each limit on what is converted, at and just past it. Most are lowered, so that the files stay small."""

import json
import zipfile

import pytest

from ledgerpress.convert import document, limits
from ledgerpress.ledger import segments
from support import run


def write_results(path, outputs):
    """A failure for each output, in the format that the name says."""
    records = [{"task": f"t{n}", "passed": False, "why": why} for n, why in enumerate(outputs)]
    if path.suffix == ".eval":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("header.json", json.dumps({"eval": {"task": "q", "model": "m"}}))
            for n, why in enumerate(outputs):
                sample = {"id": n, "scores": {"s": {"value": "I", "explanation": why}}}
                archive.writestr(f"samples/{n}.json", json.dumps(sample))
        return
    cases = "".join(f"<testcase><failure>{why}</failure></testcase>" for why in outputs)
    texts = {
        ".json": lambda: json.dumps({"results": records}),
        ".jsonl": lambda: "".join(json.dumps(record) + "\n" for record in records),
        ".csv": lambda: "task,passed,why\n" + "".join(f"t,false,{why}\n" for why in outputs),
        ".xml": lambda: f"<testsuite>{cases}</testsuite>",
    }
    path.write_text(texts[path.suffix]())


def refusal(folder, *names):
    message = run("import", *names, cwd=folder, expect=2).err
    assert not (folder / "content").exists()
    return message


each_format = pytest.mark.parametrize("name", ["r.json", "r.jsonl", "r.csv", "r.xml", "r.eval"])


@each_format
def test_rows_are_limited_over_all_the_files(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MOST_ROWS", 10)
    write_results(tmp_path / "first.csv", ["x"] * 4)
    write_results(tmp_path / name, ["x"] * 7)
    message = f"{name} takes this command past 10 rows"
    assert message in refusal(tmp_path, "first.csv", name)
    assert message in run("report", "first.csv", name, cwd=tmp_path, expect=2).err
    write_results(tmp_path / name, ["{testcase"] * 6)
    assert "Appended 10 rows" in run("import", "first.csv", name, cwd=tmp_path).out


@each_format
def test_what_is_read_at_once_is_limited_and_the_rest_is_streamed(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "PIECE_BYTES", 20_000)
    monkeypatch.setattr(limits, "MEMBER_BYTES", 20_000)
    monkeypatch.setattr(document, "STREAMED_FROM", 1000)
    monkeypatch.setattr(segments, "_CHUNK_BYTES", 500)
    write_results(tmp_path / name, [*["x"] * 60, "x" * 22_000])
    message = refusal(tmp_path, name)
    assert name in message
    assert "the limit for what is read at once" in message
    write_results(tmp_path / name, [*["x"] * 60, *["x" * 15_000] * 5])
    assert "Appended 65 rows" in run("import", name, cwd=tmp_path).out


def test_a_file_is_limited(tmp_path):
    with (tmp_path / "r.csv").open("wb") as file:
        file.write(b"task,passed\n")
        file.truncate((256 << 20) + 1)
    assert "r.csv holds over 256 MiB" in refusal(tmp_path, "r.csv")


def test_an_archive_is_limited_by_what_it_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 10_000)
    write_results(tmp_path / "r.eval", ["x" * 6000] * 2)
    assert "r.eval unpacks to over" in refusal(tmp_path, "r.eval")


def test_files_are_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_FILES", 2)
    for name in "abc":
        write_results(tmp_path / f"{name}.csv", ["x"])
    assert "*.csv takes this command past 2 files" in refusal(tmp_path, "*.csv")
    assert "Appended 2 rows" in run("import", "[ab].csv", cwd=tmp_path).out


def test_a_failure_too_long_for_a_ledger_is_refused_and_not_made_unreadable(tmp_path):
    # JSON writes each of these characters as six.
    write_results(tmp_path / "r.csv", ["x", "\x01" * (6 << 20)])
    assert "r.csv:3: its row would be over 32 MiB" in refusal(tmp_path, "r.csv")
