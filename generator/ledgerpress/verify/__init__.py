"""Recomputes a published site from its raw file, and reports every difference.

Start with trust.py, which says what is believed and what may differ. site.py runs the checks in order.
Only fetching/ reads a site's folder or the network.
"""
