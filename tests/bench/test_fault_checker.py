"""The checker of benchmarks/faults finds each kind of fault, and excuses what overlaps a write."""

import pytest

from benchmarks.faults.history import History, Post, Read, Write

VIEWER, AUTHOR = 101, 1
POST = Post(50, AUTHOR, "hello")
HIDING = {
    "delete": (("live", "hello"), False),
    "unfollow": (("follows", VIEWER, AUTHOR), False),
    "mute": (("mutes", VIEWER, AUTHOR), True),
    "block": (("blocked", VIEWER, AUTHOR), True),
}


def judged(began, shown, floor=0, hidden_by=None):
    """The post is written from time 2 to 4, and hidden from 8 to 10. The read takes 1."""
    history = History()
    history.facts["follows", VIEWER, AUTHOR].append(Write(0, 1, True))
    history.facts["live", "hello"].append(Write(2, 4, True))
    history.posts.append(POST)
    if hidden_by:
        fact, value = HIDING[hidden_by]
        history.facts[fact].append(Write(8, 10, value))
    history.reads.append(Read("home", VIEWER, 0, began, began + 1, shown, floor))
    return [kind for kind, _, _ in history.violations()]


def test_an_acknowledged_post_must_be_shown_once():
    assert judged(5, [POST]) == judged(3, []) == judged(3, [POST]) == judged(5, [], floor=51) == []
    assert judged(5, []) == judged(5, [], floor=50) == ["lost or stale"]
    assert judged(5, [POST, POST]) == judged(5, [POST, POST._replace(id=51)]) == ["repeated or never written"]


@pytest.mark.parametrize("write", HIDING)
def test_what_was_hidden_must_not_be_shown(write):
    assert judged(11, [], hidden_by=write) == []
    assert judged(7.5, [], hidden_by=write) == judged(9.5, [POST], hidden_by=write) == []
    assert judged(11, [POST], hidden_by=write) == ["hidden but shown"]
