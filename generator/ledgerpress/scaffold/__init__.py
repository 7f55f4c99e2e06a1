"""Setting up a project: the `init` command's work."""
