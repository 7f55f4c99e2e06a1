"""What we ask of the operating system: worker processes, locks, scratch folders, git and the CI job."""
