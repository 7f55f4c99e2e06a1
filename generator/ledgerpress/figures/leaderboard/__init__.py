"""Which agent is best on the current rows, and whether that is more than noise."""
