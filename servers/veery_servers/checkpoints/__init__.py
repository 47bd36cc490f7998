"""Cached home timelines in Redis, which Fanout writes and Timeline reads and rebuilds.

A timeline is a string of 16-byte slots, all big-endian: two of header, then entries by rising id.

    generation, nonce | floor, follow version | tweet id, author id | tweet id, author id | ...

Timelines are grouped in buckets, and a bucket's own key holds its generation and a log position.
A timeline counts only if it has its bucket's generation and a nonce of 0. It then has every entry
above its floor, up to that position, by each pushed author followed at its follow version. The
position lives beside the timelines so that, if Redis loses writes, it goes back with them.
"""
