"""An `allure-results` folder, which has one `*-result.json` for each attempt at a test."""

from contextlib import suppress
from pathlib import Path

from ledgerpress.convert.document import Document
from ledgerpress.convert.reading import Format, Peers, Reading
from ledgerpress.convert.records import (
    Record,
    Records,
    dig,
    from_milliseconds,
    joined,
    number,
    objects_in,
    present,
    result,
    short_name,
    with_setting,
)
from ledgerpress.errors import InputError

_VERDICTS = {"passed": True, "failed": False, "broken": False, "skipped": None, "unknown": None}
_ENDING = "-result.json"
_SIDE_ENDINGS = ("-container", "-attachment", "-globals")
_SIDE_NAMES = ("categories", "executor", "environment")


def _recognises(reading: Reading) -> bool:
    result_file = reading.document
    has_marks = any(map(result_file.has, ("historyId", "testCaseId", "statusDetails", "labels")))
    return result_file.has("uuid", "name") and has_marks


def _attempts(peers: Peers) -> dict[tuple[Path, str], list[tuple[float, Path, Record]]]:
    """Returns the attempts at each test, in order. As in Allure, those of one folder share a `historyId`."""
    attempts: dict[tuple[Path, str], list[tuple[float, Path, Record]]] = {}
    for path in peers.paths:
        # A file that cannot be read is reported when its own turn comes.
        with suppress(InputError):
            test = Document(path).outline if path.name.endswith(_ENDING) else None
            if isinstance(test, dict) and test.get("historyId"):
                attempt = {"passed": _verdict(test)} | present(why=_why(test))
                order = number(test.get("start")) or 0
                attempts.setdefault((path.parent, str(test["historyId"])), []).append((order, path, attempt))
    return {key: sorted(found, key=lambda attempt: attempt[:2]) for key, found in attempts.items()}


def _records(reading: Reading) -> Records:
    test = reading.document.whole()
    key = reading.path.parent, str(test.get("historyId"))
    attempts = reading.peers.once(_attempts, reading.peers).get(key, [])
    if any(path == reading.path for _, path, _ in attempts[:-1]):
        reading.is_superseded = True
        return
    labels = {str(label.get("name")): label.get("value") for label in objects_in(test.get("labels"))}
    parameters = {
        str(each.get("name")): each.get("value")
        for each in objects_in(test.get("parameters"))
        if not each.get("excluded") and each.get("mode") not in ("masked", "hidden")
    }
    # Playwright's adapter passes the project, which is usually a browser, as a parameter.
    agent = parameters.pop("Project", None)
    suites = [
        str(labels[name])
        for name in ("parentSuite", "suite", "subSuite")
        if labels.get(name) not in (None, agent)
    ]
    name = str(test["name"])
    arguments = (
        "" if name.endswith("]") else ", ".join(f"{key}={value}" for key, value in sorted(parameters.items()))
    )
    start, stop = number(test.get("start")), number(test.get("stop"))
    record = result(
        _verdict(test),
        goal=" > ".join(suites) or labels.get("testClass") or labels.get("feature") or labels.get("package"),
        task=with_setting(name, short_name(arguments)),
        why=_why(test),
        original=labels | test,
        ts=start,
        agent=agent,
        duration=from_milliseconds(stop - start) if start and stop else None,
        trial_id=test["uuid"],
        other_attempts=[attempt for _, _, attempt in attempts[:-1]],
    )
    yield "", record


def _verdict(test: Record) -> bool | str | None:
    status = str(test.get("status") or "unknown")
    return _VERDICTS.get(status, status)


def _why(test: Record) -> str:
    return joined(dig(test, "statusDetails", "message"), dig(test, "statusDetails", "trace"))


def _folders(peers: Peers) -> set[Path]:
    return {path.parent for path in peers.paths if path.name.endswith(_ENDING)}


def _is_side_file(path: Path, peers: Peers) -> bool:
    is_allures = path.stem.endswith(_SIDE_ENDINGS) or path.stem in _SIDE_NAMES
    folders = peers.once(_folders, peers)
    return (is_allures and path.parent in folders) or (
        path.parent.name == "history" and path.parent.parent in folders
    )


FORMAT = Format("Allure", _recognises, _records, is_side_file=_is_side_file)
