"""The `verify` command: checks a site's figures, builds the site again, and compares every file.

Start with audit.py. Nothing from a site is ever run: its inputs are data for our own code and templates.
"""
