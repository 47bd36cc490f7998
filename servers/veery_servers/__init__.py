"""Veery's servers, the libraries that they share, and the command line."""
