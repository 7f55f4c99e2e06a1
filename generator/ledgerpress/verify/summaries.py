"""The files that repeat the headline for programs and READMEs: evidence.json and the badges."""

from ledgerpress.export.front_door import evidence, front_door_files
from ledgerpress.model.figures import Json
from ledgerpress.verify.comparison import Allowance, Comparison
from ledgerpress.verify.documents import Documents
from ledgerpress.verify.history import PublishedHistory
from ledgerpress.verify.opening import hosted_at
from ledgerpress.verify.report import Part

_EVIDENCE_FILE = "evidence.json"
_WORDING = ("/what", "/title", "/headline", "/next", "/more")


def _about(published: Json) -> Json:
    about = published["about"] if isinstance(published.get("about"), dict) else {}
    texts = {key: about[key] if isinstance(about.get(key), str) else "" for key in ("title", "site_url")}
    return texts | {"synthetic": about.get("synthetic") is True, "raw_file_url": hosted_at(published)}


def check_summaries(
    ours: Json, top: Json, history: PublishedHistory, documents: Documents, allowance: Allowance, part: Part
) -> list[str]:
    """Returns the files that it read."""
    if not history.is_whole or not history.live:
        return []
    figures = ours | {"about": _about(top)}
    index = {"latest": history.live[-1].record.id, "amendments": history.amendments}
    is_own_version = allowance.other_version is None
    if (published := documents.required(_EVIDENCE_FILE, part)) is not None:
        reworded = () if is_own_version else _WORDING
        expected = evidence(figures, index)
        Comparison(_EVIDENCE_FILE, part, allowance, reworded).run(expected, published)
        if not is_own_version and published.get("headline") != expected["headline"]:
            part.gaps.append(f"{_EVIDENCE_FILE}: its headline is not this version's. {allowance.reason}")
    badges = {path: data for path, data in front_door_files(figures, index).items() if path != _EVIDENCE_FILE}
    for path, data in badges.items():
        if (documents.source.read(path) or b"").replace(b"\r\n", b"\n") == data:
            continue
        if is_own_version:
            part.differs(path, "is missing, or is not the badge that the figures give")
        else:
            part.gaps.append(f"{path} is not the badge that this version draws. {allowance.reason}")
    return list(badges)
