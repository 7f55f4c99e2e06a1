"""Finds the elements that a page's own markup and style elements hide from a reader.

Linked style sheets and scripts can hide more. Only reproducing the site shows that they do not.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_NOT_RENDERED = "[hidden], [popover], noscript, dialog:not([open]), datalist, canvas, video, audio"
_HIDING = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|(?:content-)?visibility\s*:\s*(?:hidden|collapse)|color\s*:\s*transparent"
    r"|(?:opacity|font-size|(?:max-)?(?:height|width))\s*:\s*0(?:\.0+)?[a-z%]{0,4}\s*(?:[;!]|$)"
    r"|(?:left|top|text-indent|margin-left)\s*:\s*-[0-9]{4}|transform\s*:\s*scale\(0\))",
    re.IGNORECASE,
)
_COMMENT_OR_PRINT_ONLY = re.compile(
    r"/\*.*?(?:\*/|\Z)|@media\s+print\s*\{(?:[^{}]*+\{[^{}]*+\})*+", re.DOTALL
)
_MOST_RULES = 1000


def _hiding_selectors(sheet: str) -> Iterator[str]:
    for rule in _COMMENT_OR_PRINT_ONLY.sub("", sheet).split("}"):
        before, _, declarations = rule.rpartition("{")
        if _HIDING.search(declarations):
            yield re.split("[{;]", before)[-1].strip()


def _hidden_elements(tree: LexborHTMLParser) -> Iterator[LexborNode]:
    yield from tree.css(_NOT_RENDERED)
    yield from (node for node in tree.css("[style]") if _HIDING.search(node.attributes["style"] or ""))
    sheets = (style.text() for style in tree.css("style:not([media=print])"))
    for selector in [selector for sheet in sheets for selector in _hiding_selectors(sheet)][:_MOST_RULES]:
        # A browser ignores a rule whose selector it cannot read, too.
        with suppress(SelectolaxError):
            yield from tree.css(selector)


def hidden_nodes(tree: LexborHTMLParser) -> set[int]:
    """Returns the `mem_id` of each hidden element, and of every element within one."""
    hidden: set[int] = set()
    for element in _hidden_elements(tree):
        if element.mem_id not in hidden:
            hidden.update(node.mem_id for node in element.traverse())
    return hidden
