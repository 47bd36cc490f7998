"""Writes what users stored to a folder, and loads such a folder into an empty instance.

It goes to Postgres itself, since only there do all servers' tables have one snapshot.
"""
