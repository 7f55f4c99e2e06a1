"""Pages as they are inside someone's own MkDocs site."""

import posixpath
from urllib.parse import quote

import yaml
from markupsafe import Markup

from ledgerpress.model.figures import Json
from ledgerpress.render.environment import new_environment

_ENVIRONMENT = new_environment(lambda value: value, autoescape=True)


def embedded_page(config: Json, path: str, meta: Json, body: str) -> str:
    front_matter = yaml.safe_dump(meta | {"hide": ["toc"]}, allow_unicode=True, sort_keys=False)
    block = _ENVIRONMENT.get_template("embedded/page.html").render(
        config=config, root="../" * path.count("/"), section=meta.get("section"), body=Markup(body)
    )
    return f"---\n{front_matter}---\n\n{block}"


def forwarding_page(path: str) -> str:
    """Keeps a note's usual address, which the feed gives."""
    target = quote(posixpath.basename(path).removesuffix(".md")) + "/index.html"
    return _ENVIRONMENT.get_template("embedded/forward.html").render(root="../" * path.count("/"), to=target)
