"""Loads files and archives into a running instance.

`source` turns a file into lines, `formats` lines into cells, `rows` cells into the values that a
`kinds` entry lists, and `loading` sends those in batches. `archives` gives cells in place of a file.
"""
