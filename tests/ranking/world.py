"""A made-up instance, in which each user engages with the recent tweets of their own group."""

import numpy as np

from veery_servers.ranking import Action, Engine, History, Signal, Tweet

NOW = 1_800_000_000.0
GROUPS = 8
USERS = 160


def group_of(user):
    return user % GROUPS


def history_of(tweet_count, engagements_each=4):
    """Tweets with media get replies and the others likes, but replies get only complaints."""
    random = np.random.default_rng(1)
    tweets, signals = [], []
    for id_ in range(1, tweet_count + 1):
        author, time = int(random.integers(1, USERS + 1)), NOW - 60 * (tweet_count - id_) - 3600
        tweet = Tweet(id_, author, time, is_reply=id_ % 10 == 0, has_media=id_ % 3 == 0)
        tweets.append(tweet)
        action = Action.SHOW_LESS if tweet.is_reply else Action.REPLY if tweet.has_media else Action.LIKE
        peers = [
            user for user in range(1, USERS + 1) if group_of(user) == group_of(author) and user != author
        ]
        for user in random.choice(peers, engagements_each, replace=False).tolist():
            signals.append(Signal(user, id_, action, time + random.uniform(1, 3000)))
    return History.of(tweets, signals)


def follows():
    random = np.random.default_rng(2)
    pairs = [(a, b) for a in range(1, USERS + 1) for b in range(1, USERS + 1) if group_of(a) == group_of(b)]
    return np.array([(a, b) for a, b in pairs if a != b and random.random() < 0.4])


def engine_of(history, models=None, **options):
    engine = Engine(models, **options)
    engine.add_tweets(map(Tweet._make, history.tweets.tolist()))
    engine.add_signals(history.signals.tolist())
    return engine


def page_of(view, size=20, in_network=()):
    scores = view.score(view.retrieve(in_network).ids)
    return scores.ids[np.argsort(-scores.score)[:size]].tolist()
