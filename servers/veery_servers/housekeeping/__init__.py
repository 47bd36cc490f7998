"""Removes what has outlived its time, in small batches.

There is no leader. A batch is harmless to repeat, so of two replicas that take the same one, the second
finds it done and goes back to sleep. Ages are by Postgres's clock, so that a server whose own is
wrong removes nothing early.
"""
