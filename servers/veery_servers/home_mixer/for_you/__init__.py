"""For You, from the Ranker's scores to a page. `stages.py` lists what a request goes through.

These names are for those who write a source, filter or scorer of their own.
"""

from veery_servers.home_mixer.for_you.context import Context, Pool

__all__ = ["Context", "Pool"]
