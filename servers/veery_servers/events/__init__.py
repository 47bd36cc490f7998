"""The event log, and what rests on it: group commit for writes and leased caches for reads."""
