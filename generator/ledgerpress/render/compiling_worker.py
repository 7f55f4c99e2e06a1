"""The worker that `compiling_ahead` starts."""

from ledgerpress.render.compiled import COMPILED, Code
from ledgerpress.render.markup import markup_environment
from ledgerpress.render.terminal import terminal_environment

_FOR_PAGES, _FOR_TERMINAL = markup_environment(), terminal_environment()


def work(name: str, is_for_page: bool) -> Code:
    COMPILED.code.clear()
    (_FOR_PAGES if is_for_page else _FOR_TERMINAL).get_template(name)
    return COMPILED.code
