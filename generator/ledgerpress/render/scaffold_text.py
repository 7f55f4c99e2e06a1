"""The text of the files that `init` writes."""

import json
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ledgerpress.render.environment import templates_folder


def _quoted(text: str) -> str:
    """A JSON string is a TOML and a YAML string too, if it has no lone surrogate and no DEL."""
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False).replace("\x7f", r"\u007f")


def scaffold_text(name: str, **context: Any) -> str:
    # Workflows have their own use for Jinja's usual braces.
    environment = Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        loader=FileSystemLoader(templates_folder() / "scaffold"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = _quoted
    return environment.get_template(name).render(context)
