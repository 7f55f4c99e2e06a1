"""What we ask of the operating system: worker processes, locks, scratch folders and git."""
