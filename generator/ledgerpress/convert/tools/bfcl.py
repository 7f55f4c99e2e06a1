"""The Berkeley Function Calling Leaderboard.

A file in `score/` has a line of totals and then only the failures. Its twin in `result/` names every task.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ledgerpress.convert.json_lines import read_json_lines
from ledgerpress.convert.reading import Format, Kind, Peers, Reading
from ledgerpress.convert.records import Records, dig, joined, listed, objects_in, result, total
from ledgerpress.errors import InputError


def _twin(path: Path, own: str, other: str) -> Path | None:
    """Returns `result/MODEL/.../NAME_result.json` for `score/MODEL/.../NAME_score.json`, or the reverse."""
    path = path.absolute()
    top = next((folder for folder in path.parents if folder.name == own), None)
    if top is None or not path.name.endswith(f"_{own}.json"):
        return None
    twin = (
        top.with_name(other)
        / path.parent.relative_to(top)
        / f"{path.name.removesuffix(f'{own}.json')}{other}.json"
    )
    return twin if twin.is_file() else None


def _records(reading: Reading) -> Records:
    header, twin = reading.first_line, _twin(reading.path, "score", "result")
    if twin is None:
        raise InputError(
            f"{reading.path} is a BFCL score file, which lists only the failures. Keep BFCL's score and "
            "result folders side by side, as it wrote them, and name the score folder: the result folder "
            "names the tasks that passed."
        )
    # In older versions, a failure's `id` is only its position, and its `prompt` has the task's id.
    entries = (entry for _, entry in read_json_lines(reading) if "id" in entry)
    failures = {str(dig(entry, "prompt", "id") or entry["id"]): entry for entry in entries}
    top = next(folder for folder in twin.parents if folder.name == "result")
    counted: Counter[bool] = Counter()
    for _, entry in read_json_lines(Reading(twin, Kind.JSON_LINES, reading.mapping)):
        name = str(entry.get("id"))
        error = dig(failures.get(name), "error")
        counted[name not in failures] += 1
        record = result(
            name not in failures,
            goal=name.partition(":")[0].rpartition("_")[0],
            task=name,
            why=joined(*listed(error)) or joined(dig(error, "error_message") or error),
            agent=twin.relative_to(top).parts[0],
            duration=total(_flat(entry.get("latency"))),
            tokens=total(_flat([entry.get("input_token_count"), entry.get("output_token_count")])),
        )
        yield f", {name}", record
    if (counted[True], counted.total()) != (header["correct_count"], header["total_count"]):
        raise InputError(
            f"{reading.path} counts {header['correct_count']} of {header['total_count']} as correct, and "
            f"with {twin} it gives {counted[True]:,} of {counted.total():,}. Run 'bfcl evaluate' again."
        )


def _flat(value: Any) -> Iterator[Any]:
    """A task of several turns has a list of numbers for each."""
    if isinstance(value, list):
        for item in value:
            yield from _flat(item)
    else:
        yield value


def _is_side_file(path: Path, peers: Peers) -> bool:
    is_leaderboard = path.parent.name == "score" and path.match("data_*.csv")
    return is_leaderboard or _twin(path, "result", "score") is not None


def _recognises(reading: Reading) -> bool:
    """Other people's files have these totals too, above records of their own."""
    has_totals = reading.first_line.keys() >= {"accuracy", "correct_count", "total_count"}
    is_marked = reading.path.name.endswith("_score.json") or '"valid": false' in reading.head
    return has_totals and is_marked and not any(map(objects_in, reading.first_line.values()))


FORMAT = Format(
    "BFCL",
    _recognises,
    _records,
    (Kind.JSON_LINES, Kind.JSON),
    is_side_file=_is_side_file,
)
