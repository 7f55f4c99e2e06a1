"""Put the three views of one failure together under the built-in rules, and give them their ids."""

import hashlib
from functools import lru_cache
from typing import NamedTuple

from ledgerpress.failures.causes import NO_OUTPUT, first_matching_rule
from ledgerpress.failures.masking import mask, shorten
from ledgerpress.failures.signatures import choose_line, trim
from ledgerpress.failures.traces import Origin
from ledgerpress.model.rules import Blame

# The keys of these caches are masked texts, so they are short.
_CACHE_SIZE = 8192


class Diagnosis(NamedTuple):
    first_line_id: str
    first_line: str
    signature_id: str
    signature: str
    cause: str
    blame: Blame
    rule: str


def diagnose_excerpt(excerpt: str, code: str, origin: Origin | None) -> Diagnosis:
    """`excerpt` is an output's first line and then its chosen line, or with no `origin`, a whole output."""
    first_line, _, line = excerpt.partition("\n")
    if origin is None:
        line, origin = choose_line(excerpt)
    line, origin = trim(line, origin)
    masked = mask(first_line) or NO_OUTPUT
    return _assemble(code, masked, masked if line == first_line else mask(line) or NO_OUTPUT, origin)


@lru_cache(_CACHE_SIZE)
def _assemble(code: str, first_line: str, signature: str, origin: Origin) -> Diagnosis:
    if code:
        first_line = shorten(f"exit={code} {first_line}")
    return interned(Diagnosis(make_id(first_line), first_line, *_classify(signature, origin)))


@lru_cache(_CACHE_SIZE)
def _classify(signature: str, origin: Origin) -> tuple[str, str, str, Blame, str]:
    rule = first_matching_rule(signature, origin)
    return make_id(rule.id, signature), signature, rule.cause, rule.blame, rule.id


@lru_cache(_CACHE_SIZE)
def interned(diagnosis: Diagnosis) -> Diagnosis:
    """The equal diagnosis that was seen lately, if any, so that callers' dicts find it by identity."""
    return diagnosis


def make_id(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode("utf-8", "surrogatepass")).hexdigest()[:12]
