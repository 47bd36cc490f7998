"""Loads users, follows, tweets and likes from files into a running instance.

`source` turns a file into lines, `formats` lines into cells, `rows` cells into the values that a
`kinds` entry lists, and `loading` sends those in batches.
"""
