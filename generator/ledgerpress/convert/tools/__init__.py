"""One reader for each tool whose results we know."""
