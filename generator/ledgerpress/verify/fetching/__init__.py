"""Gets a site's files from a folder or a server, within limits of size and time. It judges no figure."""
