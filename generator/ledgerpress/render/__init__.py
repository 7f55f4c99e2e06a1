"""From figures to Markdown, charts and terminal text. Templates own the wording; this owns escaping."""
