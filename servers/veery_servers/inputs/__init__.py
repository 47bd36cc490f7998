"""Checks on what callers send, which several servers share."""
