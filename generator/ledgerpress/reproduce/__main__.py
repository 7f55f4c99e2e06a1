"""The process in which a site is built again."""

from ledgerpress.render.compiling_ahead import compiling_ahead

with compiling_ahead():
    from ledgerpress.reproduce.project import build_here

    raise SystemExit(build_here())
