"""Decides whether a site can be reproduced, reproduces it, and says in the report what came of that.

A site may excuse itself in two ways, and neither ends in "Verified.": by saying on its pages that they are
customised, or by naming other versions. Otherwise any file that differs is a mismatch.
"""

import tempfile
from pathlib import Path

from ledgerpress.build.inputs import installed_versions
from ledgerpress.errors import EvidenceError, InputError
from ledgerpress.model.display import counted
from ledgerpress.model.published.inputs import CUSTOMISATIONS, INPUTS_FILE, VERSION, Inputs, Versions
from ledgerpress.model.site import FIGURES_FILE
from ledgerpress.project.evidence import Listener
from ledgerpress.reproduce import project
from ledgerpress.reproduce.comparison import compare_files
from ledgerpress.reproduce.head_start import HeadStart
from ledgerpress.verify.report import Part
from ledgerpress.verify.site import CheckedSite
from ledgerpress.version import __version__

_OVERVIEW, _VERIFY_PAGE = "index.html", "verify/index.html"
_WITHOUT_INPUTS = "0.1.0"
_BUILT_FROM = ("Raw file", "Figures", "Snapshots", "Signatures")
"""The parts of the report that must hold for the site's inputs to be worth building."""


def _other_release(version: object) -> str:
    # No address is taken from the site, since installing from it would run the publisher's code.
    if not (isinstance(version, str) and VERSION.fullmatch(version)):
        return "the site does not say which Ledgerpress built it."
    built = f"Ledgerpress {version} built them, and this is {__version__}."
    built += " That release checks only a site's figures." if version == _WITHOUT_INPUTS else ""
    return f"{built} To install it, run in a checkout of it that you trust: pip install -c constraints.txt ."


def _other_versions(theirs: Versions, ours: Versions) -> str:
    pins = [f"{name}=={one}" for name, one in theirs.libraries.items() if one != ours.libraries[name]]
    places = [] if theirs.python == ours.python else [f"under Python {theirs.python}"]
    if theirs.source != ours.source:
        places.append(f"in a checkout that you trust of the publisher's commit (source {theirs.source})")
    if places:
        pins = [".", *(f"{name}=={one}" for name, one in theirs.libraries.items())]
        places += [] if theirs.source != ours.source else ["in your checkout of Ledgerpress"]
    where = "".join(f" {place}," for place in places).removesuffix(",")
    return f"other versions built them. To install those, run{where}: pip install {' '.join(pins)}"


def _customised(site: CheckedSite, inputs: Inputs, part: Part) -> str:
    """Holds a customised site to saying so where its readers will see it, and returns the reason."""
    for path, page in site.pages.items():
        # The plain pages of old snapshots and runs pass through no theme, so no builder can mark them.
        is_plain = path.startswith(("snapshots/", "runs/")) and path.count("/") > 1
        if page.is_required and not page.says_customised and not is_plain:
            part.differs(path, "does not show that it is customised, which the site says elsewhere")
    part.summary = "the site is customised"
    means = [CUSTOMISATIONS[kind] for kind in inputs.customised] or ["another builder than MkDocs"]
    return f"they were made with {' and '.join(means)}, so their words and charts are unchecked."


def _rebuild(
    site: CheckedSite, inputs: Inputs, part: Part, listener: Listener, head_start: HeadStart
) -> None:
    with tempfile.TemporaryDirectory(prefix="ledgerpress-", ignore_cleanup_errors=True) as scratch:
        try:
            listener.stage("Building the site again")
            if not (rebuilt := head_start.site_from(inputs, site.key)):
                project.lay_out(site, inputs, Path(scratch))
                rebuilt = project.build_again(Path(scratch))
            listener.stage("Comparing every file")
            compare_files(site, rebuilt, part)
        except EvidenceError as error:
            part.summary = "the site's inputs give no site"
            part.differs(INPUTS_FILE, str(error))


def _reason_not_reproduced(
    site: CheckedSite, part: Part, listener: Listener, head_start: HeadStart
) -> str | None:
    """Reproduces the site if it can. Returns None only if every file was built again and is the same."""
    report, generator = site.report, site.documents.parsed[FIGURES_FILE].get("generator")
    if (version := generator.get("version") if isinstance(generator, dict) else None) != __version__:
        return _other_release(version)
    if report.is_obstructed or any(one.mismatches for one in report.parts if one.title in _BUILT_FROM):
        return "the site's figures could not be confirmed first."
    part.summary = "the site's inputs could not be read"
    if (document := site.documents.required(INPUTS_FILE, part)) is None:
        return part.summary
    try:
        inputs = Inputs.from_json(document, "the file")
    except InputError as error:
        part.differs(INPUTS_FILE, str(error))
        return part.summary
    if inputs.customised or (_OVERVIEW in site.pages and site.pages[_OVERVIEW].says_customised):
        return _customised(site, inputs, part)
    _rebuild(site, inputs, part, listener, head_start)
    if not part.mismatches:
        return None
    ours, verify_page = installed_versions(), site.pages.get(_VERIFY_PAGE)
    if inputs.versions == ours or not verify_page or verify_page.versions != str(inputs.versions):
        return "they differ."
    differing = list(part.mismatches)
    report.limits.append(
        f"{counted(len(differing), 'file')} that came out differently with your versions, such as "
        f"{differing[0]}. Yours are: {ours}."
    )
    part.mismatches.clear()
    return _other_versions(inputs.versions, ours)


def reproduce(site: CheckedSite, listener: Listener, head_start: HeadStart) -> None:
    report, part = site.report, Part("Reproduction")
    try:
        report.not_reproduced = _reason_not_reproduced(site, part, listener, head_start)
    except InputError:
        # A site that has been shown to be wrong must not turn that into an error by being hard to build.
        if not report.mismatches:
            raise
        report.not_reproduced = "building them failed."
        report.limits.append("Whether the pages are what the site's inputs give: building them failed.")
    if part.mismatches or report.not_reproduced is None:
        report.parts.append(part)
    if report.not_reproduced is None:
        report.limits = [limit for limit in report.limits if limit not in site.limits_of_figures]
        if site.documents.source.is_remote:
            report.limits.append("Pages that no page links to, since a server's files cannot be listed.")
