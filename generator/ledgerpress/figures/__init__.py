"""From lines to figures. Pure: no files, clock or environment."""
