"""Recomputing a published site from its raw file. Nothing that the site says is trusted."""
