"""One account's archive from another service.

`package` reads a zip or a folder, `twitter` and `mastodon` each describe what is in one, and `moving`
loads that description.
"""
