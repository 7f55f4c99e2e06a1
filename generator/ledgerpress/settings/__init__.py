"""Settings: what they are, and reading them from a project's folder."""
