"""A traced read and a traced post, and what their traces must show in any collector."""

import veery

POST = "tweetypie: TweetypieService/Post"
HOME = "home_mixer: HomeMixerService/GetHome"


async def trace_a_read_and_a_post(v):
    """Gives the ids of both traces. The read is its viewer's first, so it finds every cache empty."""
    author, reader = [(await v.create_user(handle)).id for handle in ("ananya", "kabir")]
    await v.follow(reader, author)
    await v.post(author, "first")
    await v.drain()
    with veery.traced() as read:
        assert len((await v.home(reader)).items) == 1
    with veery.traced() as post:
        await v.post(author, "second")
    await v.drain()
    return read, post


def missing_from_post(trace):
    return _missing(
        trace,
        (POST, "tweetypie: commit", "tweetypie: postgres", "tweetypie: pool wait"),
        (POST, "tweetypie: commit", "tweetypie: postgres", "tweetypie: log append"),
        (POST, "tweetypie: commit", "fanout: deliver", "fanout: redis deliver"),
        (POST, "tweetypie: lease"),
    )


def missing_from_read(trace):
    timeline = "timeline: TimelineInternalService/ReadHomes"
    return _missing(
        trace,
        (HOME, "home_mixer: source", timeline, "timeline: redis read"),
        (HOME, timeline, "timeline: rebuild", "tweetypie: TweetypieInternalService/ListEntries"),
        (HOME, "socialgraph: SocialGraphInternalService/LoadRelations", "socialgraph: postgres"),
        (HOME, "home_mixer: users cache miss", "gizmoduck: postgres", "gizmoduck: pool wait"),
        (HOME, "home_mixer: hydrate", "home_mixer: tweets cache miss"),
        (HOME, "home_mixer: filter and select"),
    )


def _missing(trace, *paths):
    return [path for path in paths if not trace.has(*path)]
