"""Counts from the rows that are counted. It reads whole tables, and joins none."""

from veery_servers.tweetypie.tables import LIVE

COLUMNS = ("likes", "retweets", "replies", "quotes")

#: A row for each thing that is counted: the tweet's `id`, and what it adds to each of the columns.
COUNTED = f"""
SELECT tweet_id id, 1 likes, 0 retweets, 0 replies, 0 quotes FROM engagements WHERE liked
UNION ALL SELECT retweet_of_id, 0, 1, 0, 0 FROM tweets WHERE state = {LIVE} AND retweet_of_id <> 0
UNION ALL SELECT reply_to_id, 0, 0, 1, 0 FROM tweets WHERE state = {LIVE} AND reply_to_id <> 0
UNION ALL SELECT quoted_id, 0, 0, 0, 1 FROM tweets WHERE state = {LIVE} AND quoted_id <> 0"""
