"""Postgres: the pool, the schema, rows by key, and ids."""
