"""The source of a maintainer's prose as it is published, and whether it keeps to its own part of a page."""

import re

import markdown
import yaml

from ledgerpress.notes.content import Page, front_matter
from ledgerpress.notes.markdown_source import EXTENSIONS, spliced
from ledgerpress.notes.writeups import Writeup

_DEFINITION = re.compile(
    r"""^ {0,3}(\[[^\[\]\n]*\]):[ \t]*\n?[ \t]*\S+(?:[ \t]*\n?[ \t]*(?:".*"|'.*'|\(.*\)))?[ \t]*$""",
    re.MULTILINE,
)
_EMPTY_TAGS = "br|hr|img|source|wbr"
_TAGS = (
    "a|abbr|b|blockquote|caption|cite|code|dd|del|details|div|dl|dt|em|figcaption|figure|h[1-6]|i|ins|kbd|li|"
    "mark|ol|p|picture|pre|q|s|samp|small|span|strong|sub|summary|sup|table|tbody|td|tfoot|th|thead|tr|u|ul|"
    "var|video"
)
_ATTRIBUTE = (
    r"(?:align|alt|colspan|controls|height|id|lang|loop|muted|name|open|rel|rowspan|start|target|title|type|"
    r"""width)(?:="[^"]*"|='[^']*'|=[\w%.-]+)?"""
    # An address is relative or has a harmless scheme. Markdown writes "mailto:" as character references.
    r"""|(?:href|poster|src|srcset)=(?P<quote>["'])"""
    r"""(?:https?:|mailto:|data:image/|&#109;&#97;|(?=[^"':&]*["'/#?]))(?:(?!(?P=quote)).)*(?P=quote)"""
    r'|class="(?:footnote(?:-ref|-backref)?|highlight|language-[\w+#.-]+)"'
    r'|style="text-align: (?:left|center|right);"'
)
_MARKUP = re.compile(
    rf"<(?:(?P<opens>{_TAGS})|{_EMPTY_TAGS})(?:\s+(?:{_ATTRIBUTE}))*+\s*/?>|</(?P<closes>{_TAGS})\s*>"
    r"|<!--(?!-?>)(?:(?!--!?>).)*+-->|(?P<other><(?=[a-z!?/]))",
    re.DOTALL | re.IGNORECASE,
)
# Completes a tag or a comment that the prose leaves open, as the rest of its page would.
_END = "lp-end-of-prose"
_REST_OF_PAGE = f"\n\n{_END} ' \" > -->\n"


def _html(source: str) -> str:
    options = {"pymdownx.highlight": {"use_pygments": False}}
    return markdown.markdown(source, extensions=[*options, *EXTENSIONS], extension_configs=options)


def _without_unused_definitions(body: str) -> str:
    """Removes link definitions that no link uses, since `[//]: # (text)` is how Markdown hides a remark."""
    text = _DEFINITION.sub("", body).casefold()
    for match in reversed(list(_DEFINITION.finditer(body))):
        shorter = body[: match.start()] + body[match.end() :]
        # What looks like a definition may be in a block of code, where it is shown.
        if match[1].casefold() not in text and _html(shorter) == _html(body):
            body = shorter
    return body


def published_source(page: Page) -> str:
    """Returns the file's text, without the remarks in it that its page does not show."""
    values, start = front_matter(page.file)
    front = f"---\n{yaml.safe_dump(values, sort_keys=False)}---\n" if start else ""
    return front + _without_unused_definitions(page.file.text[start:].replace("\r\n", "\n"))


def is_plain(writeup: Writeup) -> bool:
    """Whether the prose has only a document's markup. A style or a script could change its whole page."""
    edits = [(claim.link.start, claim.link.end, "<a>x</a>") for claim in writeup.checked.claims]
    edits += [(link.start, link.end, "\n<div></div>\n") for link in writeup.checked.embeds]
    open_tags: list[str] = []
    for match in _MARKUP.finditer(_html(spliced(writeup.page.body, edits) + _REST_OF_PAGE)):
        if match["other"] or _END in match[0]:
            return False
        if match["opens"]:
            open_tags.append(match["opens"].lower())
        elif match["closes"] and (not open_tags or open_tags.pop() != match["closes"].lower()):
            return False
    return not open_tags
