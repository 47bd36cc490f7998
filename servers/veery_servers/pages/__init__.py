"""Fills pages from a source of ids, for every server that returns them."""
