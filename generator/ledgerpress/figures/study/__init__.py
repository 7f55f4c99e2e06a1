"""Runs, and what changed between them. A cell is one agent on one task of one goal."""
