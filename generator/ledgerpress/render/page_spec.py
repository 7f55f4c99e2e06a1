from typing import Any, NamedTuple


class PageSpec(NamedTuple):
    path: str
    template: str
    context: dict[str, Any]
    """What the template receives besides the globals."""


def folder_page(folder: str, template: str, context: dict[str, Any]) -> PageSpec:
    return PageSpec(f"{folder}/index.md".lstrip("/"), f"pages/{template}.md", context)
