"""Staging the Markdown, running MkDocs, and putting the result in place."""
