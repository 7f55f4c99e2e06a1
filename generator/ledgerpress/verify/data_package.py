"""Holding datapackage.json to the files that it describes."""

from collections.abc import Mapping

from ledgerpress.export.front_door import raw_file_address
from ledgerpress.model.figures import Json
from ledgerpress.verify.documents import Documents
from ledgerpress.verify.report import Part

_PACKAGE_FILE = "datapackage.json"


def check_data_package(figures: Json, hashes: Mapping[str, str], documents: Documents, part: Part) -> None:
    """`hashes` are of the CSV files that were compared, by path. A program would load no other."""
    if (package := documents.required(_PACKAGE_FILE, part)) is None:
        return
    try:
        [source] = package["sources"]
        if source["path"] != raw_file_address(figures) or figures["ledger"]["sha256"] not in source["title"]:
            part.differs(_PACKAGE_FILE, "does not name the raw file and its hash as its source")
        for resource in package["resources"]:
            path = resource["path"]
            if path != f"data/{resource['name']}.csv":
                part.differs(_PACKAGE_FILE, f"gives {path} as the table {resource['name']}")
            elif path in hashes and resource["hash"] != f"sha256:{hashes[path]}":
                part.differs(_PACKAGE_FILE, f"its hash of {path} is not that file's")
            elif path not in hashes and path not in part.mismatches:
                part.gaps.append(f"{_PACKAGE_FILE} lists {path}, which is no table that this version makes.")
    except (LookupError, TypeError, ValueError):
        part.differs(_PACKAGE_FILE, "is not a data package of this site")
