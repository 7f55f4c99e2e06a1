"""Turns figures into pages, charts and terminal text. The wording is in templates/."""
