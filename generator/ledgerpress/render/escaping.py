"""Keeping untrusted text literal, in Markdown, raw HTML and attributes alike."""

import html
import re
from functools import lru_cache
from urllib.parse import quote

from markupsafe import Markup

from ledgerpress.model.display import one_line, visible

# All ASCII punctuation but the few marks that are inert where they stand, and white space that Markdown
# would act on. One rule for every context means that no template can pick the wrong one.
_ACTIVE = re.compile(
    r"""[!"#$%&'()*+:;<=>?@\[\\\]^`{|}~\n\t]"""
    r"|(?<![A-Za-z0-9])[-_]|[-_](?![A-Za-z0-9])"
    r"|(?<![A-Za-z])\.(?![A-Za-z0-9])"
    r"|\A\s|\s\Z"
)

# Most names and pointers have nothing to escape, and this tells so several times sooner.
_PLAIN = re.compile(r"/?[A-Za-z0-9]++(?:[-_./ ][A-Za-z0-9]++)*+")
_JOINTS = re.compile(
    r"(?:(?<=[A-Za-z0-9]{2}[/.])|(?<=&#58;)|(?<=&#95;))(?=[A-Za-z])|(?=&#64;|&#91;)|(?<=[a-z]{3})(?=[A-Z][a-z])"
)
_LONG_WORD = re.compile(r"[^\s-]{16}")


def _entity(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


@lru_cache(4096)
def literal(text: str) -> Markup:
    """Escapes text, and puts it on one line."""
    return Markup(literal_text(text))


def literal_text(text: str) -> str:
    """Does what `literal` does but returns a plain string, for callers that join many pieces."""
    return text if _PLAIN.fullmatch(text) else _ACTIVE.sub(_entity, one_line(text))


@lru_cache(4096)
def breakable(name: str) -> Markup:
    """Escapes a name, and lets a long one wrap between its parts, as in `tests/test_cart.py`."""
    if not _LONG_WORD.search(name):
        return literal(name)
    # Beside a tag, Markdown could take an underscore for emphasis.
    return Markup(_JOINTS.sub("<wbr>", literal_text(name).replace("_", "&#95;")))


def literal_block(text: str) -> Markup:
    """Escapes text and keeps its lines, for a <pre> or a paragraph."""
    return Markup(_ACTIVE.sub(_entity, visible(text.replace("\r\n", "\n"))))


def pointer_attribute(pointer: str) -> str:
    """Escapes a pointer. One with a character that HTML cannot hold takes its URI form (RFC 6901)."""
    if _PLAIN.fullmatch(pointer):
        return pointer
    if one_line(pointer) != pointer:
        pointer = "#" + quote(pointer, safe="/~", errors="surrogatepass")
    return literal_text(pointer)


def for_material(text: str) -> str:
    """Escapes a title, a description or the site's name, which Material writes as raw HTML."""
    return html.escape(one_line(text))
