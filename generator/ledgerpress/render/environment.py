"""The Jinja set-up that pages and terminal text share."""

from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ledgerpress.model.display import file_size, shortened, signed_points
from ledgerpress.render.figure import Figure


def templates_folder() -> Path:
    """Beside the package in a wheel, and at the top of a checkout."""
    package = Path(__file__).resolve().parent.parent
    installed = package / "templates"
    return installed if installed.is_dir() else package.parent.parent / "templates"


def _head(items: Iterable[Any], count: int) -> list[Any]:
    return list(islice(items, count))


def _beyond(items: Iterable[Any], count: int) -> list[Any]:
    return list(islice(items, count, None))


def _plural(count: Figure | int, one: str, many: str | None = None) -> str:
    return one if count == 1 else many or one + "s"


def _signed(figure: Figure) -> str:
    return signed_points(figure.value)


def _shorten(text: Figure | str, limit: int) -> str:
    return shortened(str(text), limit)


def new_environment(finalize: Callable[[Any], Any], *, autoescape: bool) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(templates_folder()),
        undefined=StrictUndefined,
        autoescape=autoescape,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        extensions=["jinja2.ext.do"],
    )
    environment.filters.update(
        head=_head, beyond=_beyond, plural=_plural, shorten=_shorten, file_size=file_size, signed=_signed
    )
    return environment
