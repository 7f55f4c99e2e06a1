"""Comparing a published JSON document with the one recomputed in its place."""

import json
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from ledgerpress.model.display import shortened
from ledgerpress.model.pointer import child_pointer
from ledgerpress.verify.releases import is_always_published, is_classification
from ledgerpress.verify.report import Part, counted
from ledgerpress.version import __version__

_NOTHING = object()
_PLAIN_TYPES = (int, float, str, type(None))


@dataclass(frozen=True)
class Allowance:
    """What a document's maker explains. The default explains nothing."""

    other_version: str | None = None
    patterns_were_skipped: bool = False
    may_lack_keys: bool = False

    @property
    def classification_may_differ(self) -> bool:
        return self.other_version is not None or self.patterns_were_skipped

    @property
    def reason(self) -> str:
        if self.patterns_were_skipped:
            return "The site's own patterns ran too long, and were stopped."
        return f"To check them, use Ledgerpress {self.other_version}, which it names; this is {__version__}."


def same_number(ours: float, theirs: float) -> bool:
    """Libraries of mathematics can differ in a last digit. No count is ever a float."""
    if isinstance(ours, int) or abs(theirs) > 1e300:
        return ours == theirs
    return math.isclose(ours, theirs, rel_tol=1e-12)


def _brief(value: Any) -> str:
    if value is _NOTHING:
        return "nothing"
    if isinstance(value, dict | list):
        return f"a group of {len(value):,}"
    return shortened(json.dumps(value, ensure_ascii=False), 70)


@dataclass
class Comparison:
    place: str
    part: Part
    allowance: Allowance
    skipped: Collection[str] = ()
    """Addresses that follow from nothing, such as the maintainer's own words."""
    agreed: int = 0
    _unrecomputable: dict[str, list[str]] = field(default_factory=dict)

    def run(self, ours: Any, theirs: Any) -> int:
        """Returns how many values agree."""
        self._compare(ours, theirs, "")
        for what, pointers in self._unrecomputable.items():
            places = f"{counted(len(pointers), 'place')}, such as {shortened(pointers[0], 80)}"
            self.part.gaps.append(f"{self.place}: {what} ({places}). {self.allowance.reason}")
        return self.agreed

    def _compare(self, ours: Any, theirs: Any, pointer: str) -> None:
        if isinstance(ours, dict) and isinstance(theirs, dict):
            self._compare_members(ours, theirs, pointer)
        elif isinstance(ours, list | tuple) and isinstance(theirs, list) and len(ours) == len(theirs):
            for index, pair in enumerate(zip(ours, theirs, strict=True)):
                self._compare(*pair, f"{pointer}/{index}")
        elif type(ours) in (int, float) and type(theirs) in (int, float):
            self._settle(same_number(ours, theirs), ours, theirs, pointer)
        else:
            self._settle(type(ours) is type(theirs) and ours == theirs, ours, theirs, pointer)

    def _compare_members(self, ours: dict[str, Any], theirs: dict[str, Any], pointer: str) -> None:
        # Where every member is a group, the keys are names, such as goals: no version has others.
        holds_names = all(isinstance(member, dict) for member in ours.values())
        for key in ours | theirs:
            own, other = ours.get(key, _NOTHING), theirs.get(key, _NOTHING)
            # Nearly every value is of this kind, and needs no address.
            if type(own) is type(other) and type(own) in _PLAIN_TYPES and own == other:
                self.agreed += 1
                continue
            child = child_pointer(pointer, key)
            if child in self.skipped:
                continue
            if not holds_names and not is_always_published(child):
                if key not in theirs and self.allowance.may_lack_keys:
                    continue
                is_foreign = self.allowance.other_version is not None and not is_classification(child)
                if key not in ours and is_foreign:
                    self._unrecomputable.setdefault("figures that this version does not know", []).append(
                        child
                    )
                    continue
            self._compare(own, other, child)

    def _settle(self, agrees: bool, ours: Any, theirs: Any, pointer: str) -> None:
        if agrees:
            self.agreed += 1
        elif self.allowance.classification_may_differ and is_classification(pointer):
            self._unrecomputable.setdefault("the classification of failures", []).append(pointer)
        else:
            self.part.differs(self.place, f"{pointer} is {_brief(theirs)}, and recomputes as {_brief(ours)}")
