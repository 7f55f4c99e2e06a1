"""The process in which a site is built again."""

from ledgerpress.reproduce.project import build_here

raise SystemExit(build_here())
