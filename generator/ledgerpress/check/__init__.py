"""The `check` command: everything that would stop a build, and the gates."""
