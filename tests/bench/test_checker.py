import pytest

from veery import Item, Page, Tweet, User
from veery_servers.bench.checker import Checker, WrongReply
from veery_servers.bench.network import Network, Post, handle_of

VIEWER, FOLLOWED, STRANGER = 1, 2, 3
NEWEST = list(range(30, 10, -1))


def item(tweet_id, author=FOLLOWED):
    tweet = Tweet(id=tweet_id, author_id=author, text=f"tweet {tweet_id}")
    return Item(id=tweet_id, tweet=tweet, author=User(id=author, handle=handle_of(author)))


def page_of(ids):
    return Page(items=map(item, ids))


@pytest.fixture
def checker():
    posts = [Post(FOLLOWED, f"tweet {number}", 0, number) for number in range(1, 31)]
    posts.append(Post(STRANGER, "tweet 40", 0, 40))
    return Checker(Network({VIEWER: {FOLLOWED}, FOLLOWED: set(), STRANGER: set()}, posts))


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda page: page.items.pop(), "has 19 items"),
        (lambda page: page.items.append(item(10)), "has 21 items"),
        (lambda page: page.items.reverse(), "out of order"),
        (lambda page: page.items[1].CopyFrom(item(30)), "out of order"),
        (lambda page: page.items[0].CopyFrom(item(40, STRANGER)), "do not follow"),
        (lambda page: page.items[0].CopyFrom(item(50)), "not posted"),
        (lambda page: page.items[3].ClearField("author"), "without its own tweet and author"),
        (lambda page: page.items[3].tweet.ClearField("text"), "not posted"),
        (lambda page: (page.items.pop(5), page.items.append(item(10))), "lacks 25"),
        (lambda page: page.MergeFrom(Page(degraded=True)), "degraded"),
    ],
)
def test_a_spoiled_page_is_caught(checker, spoil, complaint):
    page = page_of(NEWEST)
    checker.check(VIEWER, checker.due(VIEWER), page)
    spoil(page)
    with pytest.raises(WrongReply, match=complaint):
        checker.check(VIEWER, checker.due(VIEWER), page)


def test_a_post_is_optional_until_it_is_acknowledged(checker):
    without, including = page_of(NEWEST), page_of([31, *NEWEST[:-1]])
    with checker.posting(FOLLOWED, "tweet 31"):
        earlier = checker.due(VIEWER)
        checker.check(VIEWER, earlier, including)
        checker.acknowledge(FOLLOWED, "tweet 31", item(31).tweet)
    checker.check(VIEWER, earlier, without)
    checker.check(VIEWER, checker.due(VIEWER), including)
    with pytest.raises(WrongReply, match="lacks 31"):
        checker.check(VIEWER, checker.due(VIEWER), without)


@pytest.mark.parametrize(("text", "tweet_id"), [("another text", 31), ("tweet 30", 30)])
def test_a_wrong_reply_to_a_post_is_caught(checker, text, tweet_id):
    with pytest.raises(WrongReply):
        checker.acknowledge(FOLLOWED, text, item(tweet_id).tweet)


def test_a_follow_is_optional_until_it_is_acknowledged(checker):
    without, including = page_of(NEWEST), Page(items=[item(40, STRANGER), *map(item, NEWEST[:-1])])
    assert [checker.begin_follow(VIEWER, other) for other in (FOLLOWED, STRANGER, STRANGER)] == [0, 1, 0]
    for page in (without, including):
        checker.check(VIEWER, checker.due(VIEWER), page)
    checker.acknowledge_follow(VIEWER, STRANGER, pending=False)
    checker.check(VIEWER, checker.due(VIEWER), including)
    with pytest.raises(WrongReply, match="lacks 40"):
        checker.check(VIEWER, checker.due(VIEWER), without)


def test_a_like_may_show_once_it_is_sent_and_must_once_it_is_acknowledged(checker):
    def check(page):
        checker.check(VIEWER, checker.due(VIEWER), page, checker.likes_due(VIEWER))

    unliked, liked = page_of(NEWEST), page_of(NEWEST)
    liked.items[0].liked = True
    with pytest.raises(WrongReply, match="whether they like 30"):
        check(liked)
    assert [checker.begin_like(VIEWER), checker.begin_like(VIEWER)] == [30, 29]
    check(liked)
    check(unliked)
    checker.acknowledge_like(VIEWER, 30)
    check(liked)
    with pytest.raises(WrongReply, match="whether they like 30"):
        check(unliked)
