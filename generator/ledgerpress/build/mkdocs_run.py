"""Running MkDocs on staged Markdown, under the project's mkdocs.yml if that inherits ours."""

import io
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from ledgerpress.errors import InputError
from ledgerpress.model.site import CONFIG_FILE
from ledgerpress.system.text import decoded

_INHERIT = re.compile(rf"""^INHERIT: *(["']?)(.*)/{re.escape(CONFIG_FILE)}\1 *(#.*)?$""", re.MULTILINE)
_UNSEEN_SETTINGS = {"INHERIT", "dev_addr", "remote_branch", "remote_name", "site_dir", "strict", "watch"}


def _own_config(project: Path) -> str:
    return re.sub(r"\r\n?", "\n", decoded((project / "mkdocs.yml").read_bytes()).text)


def inherited_docs_dir(project: Path) -> str | None:
    """Returns the folder whose generated settings the project's mkdocs.yml inherits, if it does."""
    own = project / "mkdocs.yml"
    match = _INHERIT.search(_own_config(project)) if own.is_file() else None
    return match[2] if match else None


def has_own_processing(project: Path) -> bool:
    """Whether the project's mkdocs.yml may change what is made of a page, or where it goes."""
    if inherited_docs_dir(project) is None:
        return False
    text = _own_config(project)
    keys = ("plugins", "hooks", "markdown_extensions", "use_directory_urls", "custom_dir")
    return any(key in text for key in keys) or _theme_name(text) != "material"


def has_own_settings(project: Path) -> bool:
    """Whether the project's mkdocs.yml inherits ours, and sets anything that could show in the site."""
    if inherited_docs_dir(project) is None:
        return False
    try:
        return not set(yaml.load(_own_config(project), yaml.BaseLoader)) <= _UNSEEN_SETTINGS
    except (yaml.YAMLError, TypeError):
        return True


def _theme_name(config: str) -> object:
    """Returns the theme's name. Any theme but Material has a search plugin that indexes whole pages."""
    try:
        # This loader passes over MkDocs' own tags.
        theme = yaml.load(config, yaml.BaseLoader).get("theme", {})
    except (yaml.YAMLError, AttributeError):
        return None
    return theme.get("name", "material") if isinstance(theme, dict) else theme


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@contextmanager
def _collected_warnings() -> Iterator[io.StringIO]:
    text, logger = io.StringIO(), logging.getLogger("mkdocs")
    handler = logging.StreamHandler(text)
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield text
    finally:
        logger.removeHandler(handler)


def _config_text(project: Path, pages: Path) -> str:
    inherit = f"INHERIT: {_yaml_text(pages / CONFIG_FILE)}"
    if inherited_docs_dir(project) is None:
        return inherit
    return _INHERIT.sub(lambda _: inherit, _own_config(project))


def _yaml_text(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def run_mkdocs(project: Path, pages: Path, site: Path, as_of: int) -> None:
    """Builds `site` from `pages`, which must be absolute and named by that path in its settings file."""
    # MkDocs dates the sitemap from this variable, or else from the clock.
    with _environment(SOURCE_DATE_EPOCH=str(as_of), NO_MKDOCS_2_WARNING="1"), _collected_warnings() as log:
        from mkdocs.commands.build import build
        from mkdocs.config import load_config
        from mkdocs.exceptions import MkDocsException

        source = io.StringIO(_config_text(project, pages))
        # MkDocs takes relative paths from the file's name, which a stream may carry too.
        source.name = str(project.resolve() / "mkdocs.yml")
        try:
            config = load_config(source, docs_dir=str(pages), site_dir=str(site), strict=True)
            config.plugins.on_startup(command="build", dirty=False)
            try:
                build(config)
            finally:
                config.plugins.on_shutdown()
        except MkDocsException as error:
            raise InputError(
                f"MkDocs stopped, and nothing was published. Check {project / 'mkdocs.yml'} "
                f"and the pages it names.\n{log.getvalue()}{error.message}"
            ) from None
